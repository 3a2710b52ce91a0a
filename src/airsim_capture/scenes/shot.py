"""One picture to take."""

from dataclasses import dataclass

from airsim_capture.geometry.camera import Camera
from airsim_capture.geometry.poses import View
from airsim_capture.scenes.effects import CameraEffects
from airsim_capture.scenes.scene import PlacedPerson, Scene


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    key: str
    """Follows from the planned view alone, and is unique among the subject's shots."""
    subject: PlacedPerson
    """First among the scene's people, except in a control shot, whose scene is empty."""
    scene: Scene
    camera: Camera
    view: View
    camera_key: str
    """Shots that share it count as one camera when matches are scored."""
    effects: CameraEffects | None = None
