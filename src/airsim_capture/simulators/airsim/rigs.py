"""Ways to bring the camera to a pose: as a free camera, on a teleported drone, or on one that flies there."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from airsim_capture.foundation.errors import SimulatorError, ViewError
from airsim_capture.geometry.axes import Point, flip_ned
from airsim_capture.geometry.poses import Pose
from airsim_capture.simulators.airsim.client import AirSimClient
from airsim_capture.simulators.airsim.connection import RemoteError
from airsim_capture.simulators.airsim.ned import compose, inverse, is_known, pose_to_wire, shifted
from airsim_capture.simulators.airsim.structs import KinematicsState, Vector3r, WirePose, YawMode

BOOM = WirePose(Vector3r(x_val=1.0))
"""A drone's camera is held this far out along its own line of sight, so the body is always behind it."""


@dataclass(frozen=True)
class Rest:
    """How the vehicle and its camera were before we touched them."""

    vehicle: WirePose
    camera: WirePose
    """Relative to the vehicle."""


class FreeCamera:
    """ComputerVision mode, where the pawn stays exactly where it is put."""

    tolerance_m = 0.02
    tolerance_deg = 0.2

    def __init__(self, client: AirSimClient) -> None:
        self._client = client
        self._rest: Rest | None = None
        self._mount = WirePose()
        self.origin = Vector3r()
        """Where the vehicle's local frame starts, in global NED."""

    def prepare(self) -> None:
        """Measures the camera's mount and the offset between the two origins. Needed after every connection."""
        client = self._client
        self._hold_still()
        vehicle = self._vehicle_pose()
        self._rest = self._rest or Rest(vehicle, self._camera_from(vehicle))
        client.call("simSetCameraPose", client.camera, WirePose())
        self._mount = self._camera_from(vehicle)
        if is_known(pawn := client.call("simGetObjectPose", client.vehicle)):
            self.origin = shifted(pawn.position, vehicle.position, -1)
        else:
            start = client.settings().vehicle(client.vehicle)
            self.origin = Vector3r(start.x, start.y, start.z)

    def move(self, pose: Pose, avoid_m: Point | None = None) -> None:
        """`avoid_m` is a point that a flight must keep away from."""
        self._put(compose(pose_to_wire(pose, self.origin), inverse(self._mount)))

    def release(self) -> None:
        if self._rest:
            self._put(self._rest.vehicle)
            self._client.call("simSetCameraPose", self._client.camera, compose(inverse(self._mount), self._rest.camera))

    def _hold_still(self) -> None:
        pass

    def _put(self, vehicle: WirePose) -> None:
        self._client.call("simSetVehiclePose", vehicle, True)

    def _vehicle_pose(self) -> WirePose:
        return _usable(self._client.call("simGetVehiclePose"))

    def _camera_from(self, vehicle: WirePose) -> WirePose:
        return compose(inverse(vehicle), _usable(self._client.call("simGetCameraInfo", self._client.camera).pose))


class TeleportedDrone(FreeCamera):
    """The world stays paused, or the drone would fall. Its body stays level, and the camera alone turns."""

    BODY_TOLERANCE_M = 0.3
    MOST_TRIES = 4

    def move(self, pose: Pose, avoid_m: Point | None = None) -> None:
        camera = pose_to_wire(pose, self.origin)
        goal = compose(camera, inverse(BOOM)).position
        for _ in range(self.MOST_TRIES):
            self._put(WirePose(goal))
            body = self._vehicle_pose()
            if (miss_m := math.dist(body.position, goal)) <= self.BODY_TOLERANCE_M:
                # Placing the camera from where the body really is cancels the little that it fell.
                return self._place_camera(body, camera)
        raise ViewError(
            f"The drone ends up {miss_m:.1f} m from where it is put, as it does below 8 frames a second. In the "
            "editor, turn off Use Less CPU when in Background; or use ComputerVision mode."
        )

    def release(self) -> None:
        super().release()
        self._client.call("simPause", False)

    def _hold_still(self) -> None:
        self._client.call("simPause", True)

    def _put(self, vehicle: WirePose) -> None:
        try:
            # Unlike simSetVehiclePose this also stops the drone, but not every build has it.
            self._client.call("simSetKinematics", KinematicsState(vehicle.position, vehicle.orientation), True)
        except RemoteError:
            super()._put(vehicle)
        # The actor follows its physics body on a later tick.
        self._client.call("simContinueForFrames", 2)

    def _place_camera(self, body: WirePose, camera: WirePose) -> None:
        self._client.call("simSetCameraPose", self._client.camera, compose(inverse(compose(body, self._mount)), camera))


class FlyingDrone(TeleportedDrone):
    """Arrival is approximate, and the view is taken from wherever the drone comes to rest."""

    tolerance_m = 0.8
    tolerance_deg = 6.0
    # A goal within the lookahead is ignored. The least allowed is half a metre, and the automatic one is 0.75 m.
    LEAST_LOOKAHEAD_M = 0.5
    LOOKAHEAD_S = 0.6
    BODY_TOLERANCE_M = 0.6
    MOST_TRIES = 6
    SPEED_RANGE_M_S = (0.5, 5.0)
    STILL_M_S = 0.2
    MOST_SETTLING_S = 8.0
    TAKEOFF_S = 20.0
    CLEARANCE_M = 2.5

    def prepare(self) -> None:
        super().prepare()
        client = self._client
        client.call("simPause", False)
        client.call("enableApiControl", True)
        if not client.call("armDisarm", True):
            raise SimulatorError(f"{client.vehicle} would not arm. Use a SimpleFlight vehicle, or drop --fly.")
        if not client.call("getMultirotorState").landed_state:
            self._come_to_rest()
            # It refuses while the drone still creeps, but a move lifts off just as well.
            with suppress(RemoteError):
                client.call("takeoff", self.TAKEOFF_S, extra_s=self.TAKEOFF_S)

    def move(self, pose: Pose, avoid_m: Point | None = None) -> None:
        camera = pose_to_wire(pose, self.origin)
        goal = compose(camera, inverse(BOOM)).position
        body = self._vehicle_pose()
        if avoid_m is not None:
            for waypoint in self._detour(body.position, goal, shifted(Vector3r(*flip_ned(avoid_m)), self.origin, -1)):
                body = self._fly(body, waypoint)
        for _ in range(self.MOST_TRIES):
            body = self._fly(body, goal)
            if (miss_m := math.dist(body.position, goal)) <= self.BODY_TOLERANCE_M:
                return self._place_camera(body, compose(WirePose(body.position, camera.orientation), BOOM))
        # A drone that is left caught on something would fail every later view as well.
        self._put(WirePose(goal))
        self._client.call("simPause", False)
        raise ViewError(f"The drone stops {miss_m:.1f} m short of its goal. Is something in its way?")

    def release(self) -> None:
        self._client.call("armDisarm", False)
        self._client.call("enableApiControl", False)
        super().release()

    def _detour(self, start: Vector3r, goal: Vector3r, person: Vector3r) -> list[Vector3r]:
        """Over the person's head, if the straight line would pass too near on the way."""
        way, towards = np.subtract(goal, start), np.subtract(person, start)
        share = float(way @ towards / max(way @ way, 1e-9))
        if not 0 < share < 1 or np.linalg.norm(share * way - towards) > self.CLEARANCE_M:
            return []
        above = person.z_val - 2 * self.CLEARANCE_M
        return [start._replace(z_val=min(above, start.z_val)), goal._replace(z_val=min(above, goal.z_val))]

    def _fly(self, body: WirePose, goal: Vector3r) -> WirePose:
        distance_m = math.dist(body.position, goal)
        speed = float(np.clip(distance_m / 2, *self.SPEED_RANGE_M_S))
        limit_s = 3 * distance_m / speed + 5
        steering = 0, YawMode(False, 0.0), max(self.LEAST_LOOKAHEAD_M, self.LOOKAHEAD_S * speed), 1
        self._client.call("moveToPosition", *goal, speed, limit_s, *steering, extra_s=limit_s)
        self._client.call("hover")
        self._come_to_rest()
        return self._vehicle_pose()

    def _come_to_rest(self) -> None:
        deadline = time.monotonic() + self.MOST_SETTLING_S
        while time.monotonic() < deadline:
            velocity = self._client.call("getMultirotorState").kinematics_estimated.linear_velocity
            if math.hypot(*velocity) < self.STILL_M_S:
                return
            time.sleep(0.1)


def _usable(pose: WirePose) -> WirePose:
    if not is_known(pose):
        raise SimulatorError("The camera has no pose. In settings.json, give it all of X, Y, Z, Pitch, Roll and Yaw.")
    return pose
