"""What an ideal drone's sensors read, at AirSim's default place on Earth."""

import math
import time
from typing import NamedTuple

from airsim_capture.serving.dispatch import remote
from airsim_capture.serving.pawn import Pawn
from airsim_capture.simulators.airsim.calls import Tail
from airsim_capture.simulators.airsim.ned import yaw_of
from airsim_capture.simulators.airsim.structs import Double, GeoPoint, Quaternionr, Vector3r

HOME = GeoPoint(Double(47.641468), Double(-122.140165), 122.0)
METRES_PER_DEGREE = 111_320.0
GRAVITY = 9.80665
SEA_LEVEL_PA = 101_325.0
FIELD_NORTH_GAUSS, FIELD_DOWN_GAUSS = 0.25, 0.37
FIX_3D = 3


class ImuData(NamedTuple):
    time_stamp: int
    orientation: Quaternionr
    angular_velocity: Vector3r = Vector3r()
    linear_acceleration: Vector3r = Vector3r(0.0, 0.0, -GRAVITY)


class BarometerData(NamedTuple):
    time_stamp: int
    altitude: float
    pressure: float
    qnh: float = SEA_LEVEL_PA / 100


class MagnetometerData(NamedTuple):
    time_stamp: int
    magnetic_field_body: Vector3r
    magnetic_field_covariance: tuple[float, ...] = ()


class GnssReport(NamedTuple):
    geo_point: GeoPoint
    eph: float
    epv: float
    velocity: Vector3r
    fix_type: int
    time_utc: int


class GpsData(NamedTuple):
    time_stamp: int
    gnss: GnssReport
    is_valid: bool = True


class EnvironmentState(NamedTuple):
    position: Vector3r
    geo_point: GeoPoint
    gravity: Vector3r
    air_pressure: float
    temperature: float
    air_density: float


def geo_point(position: Vector3r) -> GeoPoint:
    north, east, down = position
    latitude = HOME.latitude + north / METRES_PER_DEGREE
    longitude = HOME.longitude + east / METRES_PER_DEGREE / math.cos(math.radians(HOME.latitude))
    return GeoPoint(Double(latitude), Double(longitude), HOME.altitude - down)


class SensorApi:
    def __init__(self, pawn: Pawn) -> None:
        self._pawn = pawn

    @remote(Tail.VEHICLE)
    def getHomeGeoPoint(self) -> GeoPoint:
        return geo_point(self._pawn.origin)

    @remote(Tail.VEHICLE)
    def getImuData(self, sensor: str) -> ImuData:
        return ImuData(time.time_ns(), self._pawn.pose.orientation)

    @remote(Tail.VEHICLE)
    def getBarometerData(self, sensor: str) -> BarometerData:
        air = self.simGetGroundTruthEnvironment()
        return BarometerData(time.time_ns(), air.geo_point.altitude, air.air_pressure)

    @remote(Tail.VEHICLE)
    def getMagnetometerData(self, sensor: str) -> MagnetometerData:
        yaw = math.radians(yaw_of(self._pawn.pose.orientation))
        field = Vector3r(FIELD_NORTH_GAUSS * math.cos(yaw), -FIELD_NORTH_GAUSS * math.sin(yaw), FIELD_DOWN_GAUSS)
        return MagnetometerData(time.time_ns(), field)

    @remote(Tail.VEHICLE)
    def getGpsData(self, sensor: str) -> GpsData:
        now = time.time_ns()
        return GpsData(
            now, GnssReport(geo_point(self._pawn.global_pose.position), 0.1, 0.1, Vector3r(), FIX_3D, now // 1000)
        )

    @remote(Tail.VEHICLE)
    def simGetGroundTruthEnvironment(self) -> EnvironmentState:
        """The standard atmosphere."""
        place = geo_point(self._pawn.global_pose.position)
        kelvin = 288.15 - 0.0065 * min(place.altitude, 11_000)
        pascals = SEA_LEVEL_PA * (kelvin / 288.15) ** 5.2559
        gravity = Vector3r(0.0, 0.0, GRAVITY)
        return EnvironmentState(self._pawn.pose.position, place, gravity, pascals, kelvin, pascals / 287.053 / kelvin)
