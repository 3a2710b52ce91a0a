"""A scene's light as AirSim's time of day and weather.

AirSim reads a time on the clock of the machine that it runs on, and then puts the sun where it stands at that moment
over its OriginGeopoint. Noon in Beijing is night in its default Redmond, so the time to send has to be worked out.
"""

import math
import time
from enum import IntEnum

from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.airsim.link import Link
from airsim_capture.simulators.airsim.settings import Geopoint

_CLOCK = "%Y-%m-%d %H:%M:%S"
_DAY_S = 86_400
_YEAR_S = 365.2422 * _DAY_S
_MIDSUMMER_S = 1_718_928_000
"""The start of 21 June 2024 in Greenwich."""
_TILT = math.radians(23.44)
_RAIN_FROM_OVERCAST = 0.85
_HEAVIEST_RAIN = 0.3


class WeatherKind(IntEnum):
    RAIN = 0
    WET_ROAD = 1
    SNOW = 2
    DUST = 6
    FOG = 7


def _declination(moment_s: float) -> float:
    return _TILT * math.cos(2 * math.pi * (moment_s - _MIDSUMMER_S) / _YEAR_S)


def sun_at(moment_s: float, place: Geopoint) -> tuple[float, float]:
    """Its heading from north and its elevation, to within a few degrees, at a Unix time."""
    past_noon = 2 * math.pi * (moment_s / _DAY_S - 0.5) + math.radians(place.longitude)
    latitude, declination = math.radians(place.latitude), _declination(moment_s)
    toward_noon = math.cos(declination) * math.cos(past_noon)
    up = math.sin(latitude) * math.sin(declination) + math.cos(latitude) * toward_noon
    north = math.cos(latitude) * math.sin(declination) - math.sin(latitude) * toward_noon
    east = -math.cos(declination) * math.sin(past_noon)
    return math.degrees(math.atan2(east, north)) % 360, math.degrees(math.atan2(up, math.hypot(north, east)))


def moment_for(light: Light, place: Geopoint) -> float:
    """The Unix time, at midsummer, when the sun is nearest the light's elevation and on its side of the sky."""
    day_s = _MIDSUMMER_S + (183 * _DAY_S if place.latitude < 0 else 0)
    latitude, declination = math.radians(place.latitude), _declination(day_s)
    above_mean = math.sin(math.radians(light.sun_elevation_deg)) - math.sin(latitude) * math.sin(declination)
    from_noon = math.acos(max(-1.0, min(above_mean / (math.cos(latitude) * math.cos(declination)), 1.0)))
    past_noon_deg = math.degrees(-from_noon if light.sun_heading_deg % 360 < 180 else from_noon)
    return day_s + _DAY_S * (0.5 + (past_noon_deg - place.longitude) / 360)


def read_clock(text: str, is_dst: bool) -> float:
    """The Unix time that AirSim takes a time of day for."""
    return time.mktime((*time.strptime(text, _CLOCK)[:8], int(is_dst))) if text else time.time()


class Sky:
    """The level keeps its own sky until a scene asks for another light than the default."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._shown: tuple[Light, int] | None = None
        self._is_changed = False
        self._origin: Geopoint | None = None

    def show(self, light: Light) -> bool:
        """Returns whether anything changed."""
        if light == Light():
            return self.release()
        if self._shown == (light, self._link.epoch):
            return False
        client, self._is_changed, self._shown = self._link.client, True, None
        self._origin = self._origin or client.settings().origin_geopoint
        # The simulator is taken to be in this machine's time zone.
        clock = time.localtime(moment_for(light, self._origin))
        client.call("simSetTimeOfDay", True, time.strftime(_CLOCK, clock), clock.tm_isdst > 0, 1.0, 3600.0, True)
        client.call("simEnableWeather", True)
        # AirSim has no clouds to set, so the dullest days are rainy.
        rain = _HEAVIEST_RAIN * max(light.overcast - _RAIN_FROM_OVERCAST, 0) / (1 - _RAIN_FROM_OVERCAST)
        self._set_weather(rain, light.haze)
        self._shown = light, self._link.epoch
        return True

    def release(self) -> bool:
        """Turns both off again if they were used, and returns whether they were."""
        if not self._is_changed:
            return False
        self._set_weather(0.0, 0.0)
        self._link.client.call("simEnableWeather", False)
        self._link.client.call("simSetTimeOfDay", False, "", False, 1.0, 60.0, True)
        self._is_changed, self._shown = False, None
        return True

    def _set_weather(self, rain: float, fog: float) -> None:
        for kind, amount in ((WeatherKind.RAIN, rain), (WeatherKind.WET_ROAD, rain), (WeatherKind.FOG, fog)):
            self._link.client.call("simSetWeatherParameter", int(kind), amount)
