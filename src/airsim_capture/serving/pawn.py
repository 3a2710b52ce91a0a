"""The vehicle and its cameras. Its poses are local: they count from where it started, not from the PlayerStart."""

from dataclasses import dataclass, field

from airsim_capture.geometry.camera import Lens
from airsim_capture.serving.dispatch import WouldCrashError
from airsim_capture.simulators.airsim.dialects import COSYS, Dialect
from airsim_capture.simulators.airsim.ned import compose, shifted
from airsim_capture.simulators.airsim.settings import Settings
from airsim_capture.simulators.airsim.structs import Quaternionr, Vector3r, WirePose

DRONE_HALF_HEIGHT_M = 0.12
_BUILT_IN_MOUNTS = {
    "front_center": WirePose(Vector3r(0.46, 0.0, 0.0)),
    "front_right": WirePose(Vector3r(0.46, 0.125, 0.0)),
    "front_left": WirePose(Vector3r(0.46, -0.125, 0.0)),
    "bottom_center": WirePose(Vector3r(0.0, 0.0, 0.1), Quaternionr(0.5**0.5, 0.0, -(0.5**0.5), 0.0)),
    "back_center": WirePose(Vector3r(-0.46, 0.0, 0.0), Quaternionr(0.0, 0.0, 0.0, 1.0)),
}
_ALIASES = {"": "front_center", "fpv": "front_center", **{str(n): name for n, name in enumerate(_BUILT_IN_MOUNTS)}}


@dataclass
class PawnCamera:
    name: str
    mount: WirePose
    relative: WirePose = field(default_factory=WirePose)
    fov_deg: float | None = None
    """Once set by a call, it holds for every image type."""


class Pawn:
    def __init__(self, settings: Settings, dialect: Dialect) -> None:
        self.settings = settings
        self.flies = settings.sim_mode != "ComputerVision"
        self.name = next(iter(settings.vehicles), "SimpleFlight" if self.flies else "ComputerVision")
        start = settings.vehicle(self.name)
        # Cosys-AirSim counts from the drone's middle, and the others from its underside.
        lowered_m = DRONE_HALF_HEIGHT_M if self.flies and dialect is not COSYS else 0.0
        self.origin = Vector3r(start.x, start.y, start.z + lowered_m)
        """In global NED."""
        self.start = WirePose(Vector3r(z_val=0.0 - lowered_m))
        self.pose = self.start
        self.cameras = {name: PawnCamera(name, mount) for name, mount in _BUILT_IN_MOUNTS.items()}
        if not self.flies:
            self.cameras["front_center"].mount = WirePose()
        self.cameras |= {name: PawnCamera(name, WirePose()) for name in start.cameras}

    @property
    def global_pose(self) -> WirePose:
        return self.pose._replace(position=shifted(self.pose.position, self.origin))

    def has_camera(self, name: str) -> bool:
        return _ALIASES.get(name, name) in self.cameras

    def camera(self, name: str) -> PawnCamera:
        if not self.has_camera(name):
            raise WouldCrashError(f"there is no camera '{name}'")
        return self.cameras[_ALIASES.get(name, name)]

    def camera_pose(self, name: str) -> WirePose:
        camera = self.camera(name)
        return compose(compose(self.pose, camera.mount), camera.relative)

    def lens(self, name: str, image_type: int) -> Lens:
        camera = self.camera(name)
        capture = self.settings.capture(self.name, camera.name, image_type)
        return Lens(capture.width, capture.height, camera.fov_deg or capture.fov_degrees)
