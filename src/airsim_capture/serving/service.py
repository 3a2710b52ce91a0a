"""Puts a level, a vehicle and the calls on them together."""

from collections.abc import Callable, Sequence

from airsim_capture.foundation.errors import InputError
from airsim_capture.geometry.camera import Lens
from airsim_capture.people.person import Person
from airsim_capture.serving.camera_api import CameraApi
from airsim_capture.serving.dispatch import Dispatcher
from airsim_capture.serving.level import Level
from airsim_capture.serving.pawn import Pawn
from airsim_capture.serving.sensors import SensorApi
from airsim_capture.serving.vehicle_api import MultirotorApi, VehicleApi
from airsim_capture.serving.world_api import WorldApi
from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.ned import NO_OFFSET
from airsim_capture.simulators.airsim.settings import Mode, Settings, SettingsRecipe
from airsim_capture.simulators.airsim.structs import ImageRequest, Vector3r
from airsim_capture.simulators.protocol import Simulator

DRONE_START = Vector3r(-8.0, 1.0, -0.12)
CAMERA_START = Vector3r(-8.0, 1.0, -1.5)
"""Away from the PlayerStart, so that a script which mixes up the two origins finds out here."""


def served_settings(dialect: Dialect, mode: Mode, lens: Lens) -> str:
    return SettingsRecipe(dialect, mode, lens, start=DRONE_START if mode == "multirotor" else CAMERA_START).text()


class Service:
    """One served world. `settings_text` is a settings.json, and `source` names it in errors."""

    def __init__(
        self,
        simulator: Simulator,
        people: Sequence[Person],
        dialect: Dialect,
        settings_text: str,
        source: object = "settings.json",
        player_start: Vector3r = NO_OFFSET,
        on_missing: Callable[[str], None] | None = None,
    ) -> None:
        settings = Settings.parse(settings_text, source)
        if settings.sim_mode not in ("ComputerVision", "Multirotor"):
            raise InputError(f"{source}: SimMode is {settings.sim_mode!r}. Set it to ComputerVision or Multirotor.")
        self.level = Level(simulator, people, dialect, player_start)
        self.pawn = Pawn(settings, dialect)
        self.vehicle = (MultirotorApi if self.pawn.flies else VehicleApi)(self.pawn, dialect)
        self.cameras = CameraApi(self.level, self.pawn)
        apis = [
            WorldApi(self.level, self.pawn, settings_text, settings.origin_geopoint),
            self.cameras,
            SensorApi(self.pawn),
            self.vehicle,
        ]
        self.dispatcher = Dispatcher(dialect, self.pawn.name, apis, on_missing)

    def warm_up(self) -> None:
        """The first picture builds the town and the people, which a client with a short timeout could not wait for."""
        self.cameras.simGetImages([ImageRequest("bottom_center")])
