"""The calls for the connection, the actors, segmentation and the sky."""

import math
import re
from dataclasses import replace

from airsim_capture.scenes.scene import Light
from airsim_capture.serving.dispatch import CallError, WouldCrashError, remote
from airsim_capture.serving.level import MAX_PEOPLE, Actor, Level
from airsim_capture.serving.pawn import Pawn
from airsim_capture.simulators.airsim.calls import Tail
from airsim_capture.simulators.airsim.dialects import COLOSSEUM, COSYS
from airsim_capture.simulators.airsim.ned import is_known
from airsim_capture.simulators.airsim.settings import Geopoint
from airsim_capture.simulators.airsim.sky import WeatherKind, read_clock, sun_at
from airsim_capture.simulators.airsim.structs import Quaternionr, Vector3r, WirePose

NAN_POSE = WirePose(Vector3r(*[math.nan] * 3), Quaternionr(*[math.nan] * 4))
_CLOUDY_WEATHER = (WeatherKind.RAIN, WeatherKind.SNOW, WeatherKind.DUST, WeatherKind.FOG)
_HAZY_WEATHER = (WeatherKind.DUST, WeatherKind.FOG)


class WorldApi:
    def __init__(self, level: Level, pawn: Pawn, settings_text: str, origin: Geopoint) -> None:
        self._origin = origin
        self._level = level
        self._pawn = pawn
        self._settings_text = settings_text
        self._weather_enabled = False
        self._weather: dict[int, float] = {}
        self._destroyed: set[str] = set()

    @remote()
    def ping(self) -> bool:
        return True

    @remote()
    def getServerVersion(self) -> int:
        return self._level.dialect.server_version

    @remote()
    def getMinRequiredClientVersion(self) -> int:
        return self._level.dialect.server_version

    @remote()
    def getSettingsString(self) -> str:
        return self._settings_text

    @remote()
    def listVehicles(self) -> list[str]:
        return [self._pawn.name]

    @remote()
    def simRunConsoleCommand(self, command: str) -> bool:
        return True

    @remote()
    def simPrintLogMessage(self, message: str, parameter: str, severity: int) -> None:
        pass

    @remote()
    def simListSceneObjects(self, pattern: str) -> list[str]:
        return list(filter(_compiled(pattern).fullmatch, [*self._level.actors, self._pawn.name]))

    @remote(only=COLOSSEUM)
    def simListSceneObjectsByTag(self, pattern: str) -> list[str]:
        """No actor here has a tag."""
        _compiled(pattern)
        return []

    @remote(only=COSYS)
    def simListSceneObjectsTags(self, pattern: str) -> list[list[str]]:
        _compiled(pattern)
        return []

    @remote()
    def simListAssets(self) -> list[str]:
        return list(self._level.blueprints)

    @remote()
    def simSpawnObject(
        self, name: str, asset: str, pose: WirePose, scale: Vector3r, physics: bool, is_blueprint: bool
    ) -> str:
        if asset not in self._level.blueprints or not is_blueprint:
            raise WouldCrashError(f"there is no {'blueprint' if is_blueprint else 'static mesh'} '{asset}'")
        if similar := [other for other in self._level.actors if name in other]:
            name += str(max(int(other[len(other.rstrip("0123456789")) :] or 0) for other in similar) + 1)
        if name in self._destroyed:
            raise WouldCrashError(f"'{name}' was just destroyed")
        if len(self._level.actors) > MAX_PEOPLE + 2:
            raise CallError(f"capture serve holds up to {MAX_PEOPLE} people")
        # Cosys-AirSim never registers a spawned actor for segmentation; the others leave it out until it gets an id.
        mesh_ids = {} if self._level.dialect.segments_by_component else {name: -1}
        self._level.add(Actor(name, pose, self._level.blueprints[asset], mesh_ids))
        return name

    @remote()
    def simDestroyObject(self, name: str) -> bool:
        if not self._person(name):
            return False
        del self._level.actors[name]
        self._destroyed.add(name)
        return True

    @remote(Tail.NED)
    def simGetObjectPose(self, name: str) -> WirePose:
        if name == self._pawn.name:
            return self._pawn.global_pose
        return self._level.actors[name].pose if name in self._level.actors else NAN_POSE

    @remote()
    def simSetObjectPose(self, name: str, pose: WirePose, teleport: bool) -> bool:
        """Only people are movable."""
        if not (actor := self._person(name)) or not is_known(pose):
            return False
        actor.pose = pose
        return True

    @remote()
    def simGetObjectScale(self, name: str) -> Vector3r:
        return Vector3r(1.0, 1.0, 1.0) if is_known(self.simGetObjectPose(name)) else Vector3r()

    @remote()
    def simSetSegmentationObjectID(self, name: str, object_id: int, is_regex: bool) -> bool:
        pattern = _compiled(name, re.IGNORECASE) if is_regex else re.compile(re.escape(name))
        matches = [(actor, mesh) for actor, mesh in self._meshes() if pattern.fullmatch(mesh)]
        wraps = object_id > 0 and not self._level.dialect.segments_by_component
        for actor, mesh in matches:
            actor.mesh_ids[mesh] = object_id % 256 if wraps else object_id
        return bool(matches)

    @remote()
    def simGetSegmentationObjectID(self, name: str) -> int:
        """AirSim and Colosseum lower the case of the mesh's name, but not of the argument."""
        spelt = str if self._level.dialect.segments_by_component else str.lower
        return next((actor.mesh_ids[mesh] for actor, mesh in self._meshes() if spelt(mesh) == name), -1)

    @remote(only=COSYS)
    def simListInstanceSegmentationObjects(self) -> list[str]:
        return [mesh for _, mesh in self._meshes()]

    @remote(only=COSYS)
    def simListInstanceSegmentationPoses(self, ned: bool, only_visible: bool) -> list[WirePose]:
        return [actor.pose for actor, _ in self._meshes()]

    @remote()
    def simEnableWeather(self, enabled: bool) -> None:
        self._weather_enabled = enabled
        self._cloud_over()

    @remote()
    def simSetWeatherParameter(self, kind: int, value: float) -> None:
        self._weather[kind] = value
        self._cloud_over()

    @remote()
    def simSetTimeOfDay(
        self, enabled: bool, start: str, is_dst: bool, clock_speed: float, interval_s: float, move_sun: bool
    ) -> None:
        """The sun goes where it stands at that moment, and stays there. At night it waits just above the horizon."""
        heading_deg, elevation_deg = Light().sun_heading_deg, Light().sun_elevation_deg
        if enabled and move_sun:
            heading_deg, elevation_deg = sun_at(read_clock(start, is_dst), self._origin)
        sun = {"sun_heading_deg": heading_deg, "sun_elevation_deg": max(elevation_deg, 3.0)}
        self._level.light = replace(self._level.light, **sun)

    def _cloud_over(self) -> None:
        def thickest(kinds: tuple[WeatherKind, ...]) -> float:
            return min(max(0.0, *(self._weather.get(kind, 0.0) for kind in kinds)), 1.0) * self._weather_enabled

        self._level.light = replace(self._level.light, overcast=thickest(_CLOUDY_WEATHER), haze=thickest(_HAZY_WEATHER))

    def _person(self, name: str) -> Actor | None:
        actor = self._level.actors.get(name)
        return actor if actor and actor.person else None

    def _meshes(self) -> list[tuple[Actor, str]]:
        return [(actor, mesh) for actor in self._level.actors.values() for mesh in actor.mesh_ids]


def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except re.error:
        raise WouldCrashError(f"'{pattern}' is not a regular expression") from None
