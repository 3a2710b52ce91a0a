"""Typed calls in the server's own dialect.

Several calls crash Unreal when a name is wrong. Here every such name is checked first: the vehicle against the
server's list, the camera with the one call that reports it safely, an asset against the registry. No pattern of the
user's ever reaches the server.
"""

from typing import Any

from airsim_capture.foundation.errors import InputError, SimulatorError, suggest
from airsim_capture.simulators.airsim.calls import CALLS
from airsim_capture.simulators.airsim.connection import Connection, RemoteError
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS, Dialect
from airsim_capture.simulators.airsim.options import DEFAULT_CAMERA
from airsim_capture.simulators.airsim.settings import Settings
from airsim_capture.simulators.airsim.structs import ImageRequest, ImageResponse, ImageType, Vector3r, WirePose

_FIRST_COSYS_VERSION = 3
_TOO_OLD = "is older than we support. Use AirSim 1.7 or later, Colosseum, or Cosys-AirSim for Unreal 5."


def detect_dialect(connection: Connection) -> Dialect:
    """Changes nothing in the scene."""
    version = connection.call("getServerVersion", [])
    if isinstance(version, int) and version >= _FIRST_COSYS_VERSION:
        return COSYS
    return COLOSSEUM if isinstance(connection.call("simGetVehiclePose", [""]), list | tuple) else AIRSIM


class AirSimClient:
    def __init__(self, connection: Connection, dialect: Dialect, vehicle: str = "", camera: str = DEFAULT_CAMERA):
        self.connection = connection
        self.dialect = dialect
        self.vehicle = vehicle
        self.camera = camera

    def check_names(self, vehicle: str | None) -> None:
        """Picks the vehicle and proves the camera. Needed before any other camera call, on every new connection."""
        try:
            self.vehicle = self._known_vehicle(vehicle)
            self._check_camera()
        except RemoteError as error:
            if error.unknown_method or error.wrong_count:
                raise SimulatorError(f"The AirSim at {self.connection.address} {_TOO_OLD}") from None
            raise

    def call(self, method: str, *arguments: Any, extra_s: float = 0.0) -> Any:
        """Leave out the closing arguments (vehicle, external and so on): they are added to suit the dialect."""
        call = CALLS[method]
        sent = self.dialect.encode([*arguments, *call.tail.values(self.dialect, self.vehicle)])
        result = self.connection.call(method, sent, extra_s)
        try:
            return self.dialect.decode(call.result, result)
        except TypeError as fault:
            raise SimulatorError(
                f"The simulator's answer to {method} is not that of {self.dialect.title}: {fault}. "
                "If another build took its place, run the command again."
            ) from None

    def images(self, *kinds: ImageType) -> list[ImageResponse]:
        """All from one frame, uncompressed: a PNG costs Unreal far more than the bytes cost us."""
        requests = [ImageRequest(self.camera, kind, pixels_as_float=kind is ImageType.DEPTH_PLANAR) for kind in kinds]
        responses: list[ImageResponse] = self.call("simGetImages", requests)
        return responses + [ImageResponse()] * (len(kinds) - len(responses))

    def actors(self) -> list[str]:
        return sorted(self.call("simListSceneObjects", ".*"))

    def settings(self) -> Settings:
        try:
            return Settings.parse(self.call("getSettingsString"))
        except InputError:
            return Settings.parse("{}")

    def is_multirotor(self) -> bool:
        try:
            self.call("getMultirotorState")
        except RemoteError as error:
            if error.unknown_method:
                return False
            raise
        return True

    def spawn_blueprint(self, name: str, asset: str, pose: WirePose) -> str:
        """Returns the name that the actor was really given."""
        if not asset.startswith("BP_") or asset not in self.call("simListAssets"):
            raise InputError(f"The project has no blueprint {asset!r} to spawn.")
        return str(self.call("simSpawnObject", name, asset, pose, Vector3r(1, 1, 1), False, True))

    def _known_vehicle(self, wanted: str | None) -> str:
        vehicles: list[str] = [name for name in self.call("listVehicles") if name]
        if not vehicles:
            raise SimulatorError("The simulator has no vehicle. Use a settings.json from `capture settings`.")
        if wanted is not None and wanted not in vehicles:
            raise InputError(
                f"There is no vehicle {wanted!r}.{suggest(wanted, vehicles)} It has: {', '.join(vehicles)}."
            )
        return wanted or vehicles[0]

    def _check_camera(self) -> None:
        try:
            self.images(ImageType.SCENE)
        except RemoteError as error:
            if error.unknown_method or error.wrong_count or error.wrong_type:
                raise
            raise InputError(
                f"The vehicle {self.vehicle} has no camera {self.camera!r}. Use {DEFAULT_CAMERA}, or a name under "
                "Cameras in settings.json."
            ) from None
