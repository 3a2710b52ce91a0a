"""The calls that move the vehicle. There is no physics: a flight ends at once, and a drone stays where it is put."""

import math
import time
from itertools import pairwise, starmap

from airsim_capture.serving.dispatch import CallError, no_vehicle_api, remote
from airsim_capture.serving.pawn import Pawn
from airsim_capture.serving.sensors import geo_point
from airsim_capture.simulators.airsim.calls import Tail
from airsim_capture.simulators.airsim.dialects import COSYS, Dialect
from airsim_capture.simulators.airsim.ned import is_known, level_turn, shifted, yaw_of
from airsim_capture.simulators.airsim.structs import (
    CollisionInfo,
    KinematicsState,
    MultirotorState,
    RCData,
    Vector3r,
    WirePose,
    YawMode,
)

TAKEOFF_M = 3.0
OVERSHOOT_S = 0.02
"""A drone stops this long, at its speed, past its goal: arrival is approximate, as in Unreal."""
FORWARD_ONLY = 1
ACCURACY_M = 0.5
COMMAND_PERIOD_S = 0.02


class VehicleApi:
    """What both modes have."""

    def __init__(self, pawn: Pawn, dialect: Dialect) -> None:
        self.pawn = pawn
        self.paused = self.controlled = self.armed = False
        self._is_bare_camera = not pawn.flies and dialect is not COSYS

    @remote()
    def reset(self) -> None:
        self.pawn.pose = self.pawn.start
        self.controlled = self.armed = False

    @remote()
    def simPause(self, paused: bool) -> None:
        self.paused = paused

    @remote()
    def simIsPaused(self) -> bool:
        return self.paused

    @remote()
    def simContinueForFrames(self, frames: int) -> None:
        if self._is_bare_camera:
            raise CallError("continueForFrames is not implemented by SimMode")
        self.paused = True

    @remote()
    def simContinueForTime(self, seconds: float) -> None:
        if self._is_bare_camera:
            raise CallError("continueForTime is not implemented by SimMode")
        self.paused = True

    @remote()
    def simSetWind(self, wind: Vector3r) -> None:
        pass

    @remote(Tail.VEHICLE)
    def simSetTraceLine(self, colour: list[float], thickness: float) -> None:
        pass

    @remote(Tail.VEHICLE)
    def enableApiControl(self, enabled: bool) -> None:
        self._need_vehicle_api()
        self.controlled = enabled

    @remote(Tail.VEHICLE)
    def isApiControlEnabled(self) -> bool:
        self._need_vehicle_api()
        return self.controlled

    @remote(Tail.VEHICLE)
    def armDisarm(self, armed: bool) -> bool:
        self._need_vehicle_api()
        self.armed = armed
        return True

    @remote(Tail.VEHICLE)
    def cancelLastTask(self) -> None:
        self._need_vehicle_api()

    @remote(Tail.VEHICLE)
    def simSetVehiclePose(self, pose: WirePose, ignore_collision: bool) -> None:
        if is_known(pose):
            self.pawn.pose = pose

    @remote(Tail.VEHICLE)
    def simGetVehiclePose(self) -> WirePose:
        return self.pawn.pose

    @remote(Tail.VEHICLE)
    def simSetKinematics(self, state: KinematicsState, ignore_collision: bool) -> None:
        """Only a physics body obeys it."""
        if self.pawn.flies:
            self.simSetVehiclePose(WirePose(state.position, state.orientation), ignore_collision)

    @remote(Tail.VEHICLE)
    def simGetGroundTruthKinematics(self) -> KinematicsState:
        return KinematicsState(self.pawn.pose.position, self.pawn.pose.orientation)

    @remote(Tail.VEHICLE)
    def simGetCollisionInfo(self) -> CollisionInfo:
        return CollisionInfo()

    def _need_vehicle_api(self) -> None:
        if self._is_bare_camera:
            raise no_vehicle_api("")


class MultirotorApi(VehicleApi):
    """A drone moves only once it is under API control and armed."""

    @remote(Tail.VEHICLE)
    def getMultirotorState(self) -> MultirotorState:
        is_flying = self.pawn.pose.position.z_val < self.pawn.start.position.z_val - 0.1
        place = geo_point(self.pawn.global_pose.position)
        kinematics = self.simGetGroundTruthKinematics()
        return MultirotorState(CollisionInfo(), kinematics, place, time.time_ns(), int(is_flying), RCData())

    @remote(Tail.VEHICLE)
    def takeoff(self, timeout_s: float) -> bool:
        return self._arrive(shifted(self.pawn.pose.position, Vector3r(z_val=-TAKEOFF_M)))

    @remote(Tail.VEHICLE)
    def land(self, timeout_s: float) -> bool:
        return self._arrive(self.pawn.pose.position._replace(z_val=self.pawn.start.position.z_val))

    @remote(Tail.VEHICLE)
    def goHome(self, timeout_s: float) -> bool:
        return self._arrive(self.pawn.start.position)

    @remote(Tail.VEHICLE)
    def hover(self) -> bool:
        return self._arrive(self.pawn.pose.position)

    @remote(Tail.VEHICLE)
    def moveToPosition(
        self, x: float, y: float, z: float, speed: float, timeout_s: float,
        drivetrain: int, yaw: YawMode, lookahead: float, adaptive_lookahead: float,
    ) -> bool:  # fmt: skip
        return self.moveOnPath([Vector3r(x, y, z)], speed, timeout_s, drivetrain, yaw, lookahead, adaptive_lookahead)

    @remote(Tail.VEHICLE)
    def moveToZ(
        self, z: float, speed: float, timeout_s: float, yaw: YawMode, lookahead: float, adaptive_lookahead: float
    ) -> bool:
        x, y, _ = self.pawn.pose.position
        return self.moveToPosition(x, y, z, speed, timeout_s, 0, yaw, lookahead, adaptive_lookahead)

    @remote(Tail.VEHICLE)
    def moveOnPath(
        self, path: list[Vector3r], speed: float, timeout_s: float,
        drivetrain: int, yaw: YawMode, lookahead: float, adaptive_lookahead: float,
    ) -> bool:  # fmt: skip
        """As in Unreal, a path that is no longer than the lookahead is ignored."""
        if lookahead < 0:
            lookahead = max(speed * COMMAND_PERIOD_S * (30 if adaptive_lookahead > 0 else 40), 1.5 * ACCURACY_M)
        elif lookahead < ACCURACY_M:
            raise CallError(f"lookahead value {lookahead:f} is smaller than drone's distance accuracy {ACCURACY_M:f}")
        if speed <= 0 or sum(starmap(math.dist, pairwise([self.pawn.pose.position, *path]))) <= lookahead:
            return not path
        return all(self._fly_to(point, speed, drivetrain, yaw) for point in path)

    @remote(Tail.VEHICLE)
    def moveByVelocity(self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode) -> bool:
        goal = shifted(self.pawn.pose.position, Vector3r(x, y, z), seconds)
        return self._arrive(goal, self._final_yaw(Vector3r(x, y, z), seconds, drivetrain, yaw))

    @remote(Tail.VEHICLE)
    def moveByVelocityZ(self, x: float, y: float, z: float, seconds: float, drivetrain: int, yaw: YawMode) -> bool:
        goal = shifted(self.pawn.pose.position, Vector3r(x, y), seconds)._replace(z_val=z)
        return self._arrive(goal, self._final_yaw(Vector3r(x, y), seconds, drivetrain, yaw))

    @remote(Tail.VEHICLE)
    def rotateToYaw(self, yaw_deg: float, timeout_s: float, margin_deg: float) -> bool:
        return self._arrive(self.pawn.pose.position, yaw_deg)

    @remote(Tail.VEHICLE)
    def rotateByYawRate(self, degrees_per_s: float, seconds: float) -> bool:
        return self._arrive(self.pawn.pose.position, yaw_of(self.pawn.pose.orientation) + degrees_per_s * seconds)

    def _fly_to(self, goal: Vector3r, speed: float, drivetrain: int, yaw: YawMode) -> bool:
        way = shifted(goal, self.pawn.pose.position, -1)
        if not (length_m := math.hypot(*way)):
            return True
        goal = shifted(goal, way, OVERSHOOT_S * speed / length_m)
        return self._arrive(goal, self._final_yaw(way, length_m / speed, drivetrain, yaw))

    def _final_yaw(self, way: Vector3r, seconds: float, drivetrain: int, yaw: YawMode) -> float:
        if drivetrain == FORWARD_ONLY:
            if yaw.is_rate:
                raise CallError("Yaw cannot be specified as rate if drivetrain is ForwardOnly")
            return math.degrees(math.atan2(way.y_val, way.x_val)) + yaw.yaw_or_rate
        return yaw_of(self.pawn.pose.orientation) + yaw.yaw_or_rate * seconds if yaw.is_rate else yaw.yaw_or_rate

    def _arrive(self, position: Vector3r, yaw_deg: float | None = None) -> bool:
        if not (self.controlled and self.armed) or self.paused:
            return False
        yaw_deg = yaw_of(self.pawn.pose.orientation) if yaw_deg is None else yaw_deg
        self.simSetVehiclePose(WirePose(position, level_turn(yaw_deg)), True)
        return True
