"""Our poses as AirSim's structs and back."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from airsim_capture.geometry.axes import Point, flip_ned, heading_of, rotation_from_ned, rotation_to_ned
from airsim_capture.geometry.poses import Pose
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Spot
from airsim_capture.simulators.airsim.structs import Quaternionr, Vector3r, WirePose

NO_OFFSET = Vector3r()


def shifted(point: Vector3r, offset: Vector3r, times: float = 1.0) -> Vector3r:
    return Vector3r(*(value + times * change for value, change in zip(point, offset, strict=True)))


def compose(parent: WirePose, child: WirePose) -> WirePose:
    """The pose of something that is at `child` as seen from `parent`."""
    turn = _rotation(parent.orientation)
    position = shifted(parent.position, Vector3r(*turn.apply(child.position).tolist()))
    x, y, z, w = (turn * _rotation(child.orientation)).as_quat().tolist()
    return WirePose(position, Quaternionr(w, x, y, z))


def inverse(pose: WirePose) -> WirePose:
    w, x, y, z = pose.orientation
    back = WirePose(orientation=Quaternionr(w, -x, -y, -z))
    return compose(back, WirePose(shifted(NO_OFFSET, pose.position, -1)))


def _rotation(orientation: Quaternionr) -> Rotation:
    return Rotation.from_quat([*orientation[1:], orientation.w_val])


def pose_from_wire(pose: WirePose, origin: Vector3r = NO_OFFSET) -> Pose:
    """`origin` is where the pose's own origin lies in global NED: vehicles and cameras count from their start."""
    return Pose(np.array(flip_ned(shifted(pose.position, origin))), rotation_from_ned(pose.orientation))


def pose_to_wire(pose: Pose, origin: Vector3r = NO_OFFSET) -> WirePose:
    position = Vector3r(*flip_ned(pose.position_m.tolist()))
    return WirePose(shifted(position, origin, -1), Quaternionr(*rotation_to_ned(pose.rotation)))


def is_known(pose: WirePose) -> bool:
    """An unknown actor is no error: its pose is seven NaNs."""
    return all(map(math.isfinite, (*pose.position, *pose.orientation))) and any(pose.orientation)


def level_turn(yaw_deg: float) -> Quaternionr:
    half = math.radians(yaw_deg) / 2
    return Quaternionr(math.cos(half), 0.0, 0.0, math.sin(half))


def yaw_of(orientation: Quaternionr) -> float:
    return heading_of(*rotation_from_ned(orientation)[:2, 2])


def actor_pose(person: Person, spot: Spot) -> WirePose:
    """The pose that puts this person's feet on the spot, facing its way."""
    x, y, z = spot.position_m
    position = Vector3r(*flip_ned((x, y, z + pivot_height_m(person))))
    return WirePose(position, level_turn(spot.heading_deg - person.facing_offset_deg))


def spot_of(person: Person, pose: WirePose, place: str) -> Spot:
    """The inverse of `actor_pose`, rounded past the noise of 32-bit floats."""
    x, y, z = flip_ned(pose.position)
    feet: Point = round(x, 4) + 0.0, round(y, 4) + 0.0, round(z - pivot_height_m(person), 4) + 0.0
    return Spot(place, feet, round(yaw_of(pose.orientation) + person.facing_offset_deg, 3) % 360)


def pivot_height_m(person: Person) -> float:
    return person.height_m / 2 if person.pivot == "center" else 0.0
