"""What the controller needs of a simulator. A simulator draws; it writes no files."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Floats, Pixels
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Place, PlacedPerson, Scene, Spot

EMBEDDED = "embedded"
"""What users call the simulator that needs no Unreal. Its stored name adds the version of its look."""

Layer = Literal["depth", "parts"]
"""Drawn only on request. Colour and the instance mask always are."""


class Part(IntEnum):
    NONE = 0
    SKIN = 1
    HAIR = 2
    UPPER = 3
    LOWER = 4
    SHOES = 5
    HAT = 6
    BACKPACK = 7
    BAG = 8
    HANDBAG = 9


@dataclass(frozen=True, slots=True, eq=False)
class Rendering:
    camera: Camera
    """As measured when the pixels were drawn. It is the very object that was asked for where the pose is exact."""
    window: Box
    """The part of the frame that the arrays cover: at least what was asked for, at most the whole frame."""
    image: Pixels
    """(H, W, 3) RGB."""
    instances: Pixels | None
    """(H, W): i + 1 on `scene.people[i]`, 0 elsewhere. None where masks were shown not to work."""
    visible_fractions: tuple[float, ...] | None = None
    """For each person, the share of their outline in the window that nothing hides. None if it cannot be known."""
    parts: Pixels | None = None
    """(H, W) values of `Part`."""
    depth_m: NDArray[np.float32] | None = None
    """(H, W) along the optical axis; infinite for the sky."""
    unmasked: tuple[Box | None, ...] = ()
    """For each person, the box in the frame of what the mask misses: their hair, or all of them without a mask."""


class Simulator(Protocol):
    @property
    def name(self) -> str:
        """Stored with the data, such as `embedded-v2`. A capture resumes only on a simulator of the same name."""

    @property
    def thread_safe(self) -> bool:
        """Whether `bounds` and `render` may run on several threads at once."""

    def places(self) -> Sequence[Place]:
        """Where random views may put people."""

    def stage(self, person: Person) -> Spot:
        """Where this person stands for a grid orbit: one spot for everyone, unless people are captured in place."""

    def bounds(self, placed: PlacedPerson) -> Floats:
        """A few world points (K, 3) whose convex hull holds the person and all that they carry."""

    def render(self, scene: Scene, camera: Camera, window: Box, layers: frozenset[Layer] = frozenset()) -> Rendering:
        """Raises `ViewError` if this view failed, and `SimulatorError` if no other can succeed either."""
