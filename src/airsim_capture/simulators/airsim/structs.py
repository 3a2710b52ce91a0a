"""The records that cross the wire. Field names are the map keys, and their order is Colosseum's array order."""

from enum import IntEnum
from typing import Any, NamedTuple

Pixels = Any
"""An image payload: bytes, a list of floats or a flat array, according to who decoded it."""


class ImageType(IntEnum):
    SCENE = 0
    DEPTH_PLANAR = 1
    DEPTH_PERSPECTIVE = 2
    DEPTH_VIS = 3
    DISPARITY_NORMALIZED = 4
    SEGMENTATION = 5
    SURFACE_NORMALS = 6
    INFRARED = 7


class Double(float):
    """One of the few numbers that a server sends in 64 bits."""


class Vector2r(NamedTuple):
    x_val: float = 0.0
    y_val: float = 0.0


class Vector3r(NamedTuple):
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0


class Quaternionr(NamedTuple):
    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0


class WirePose(NamedTuple):
    position: Vector3r = Vector3r()
    orientation: Quaternionr = Quaternionr()


class YawMode(NamedTuple):
    is_rate: bool = True
    yaw_or_rate: float = 0.0


class KinematicsState(NamedTuple):
    position: Vector3r = Vector3r()
    orientation: Quaternionr = Quaternionr()
    linear_velocity: Vector3r = Vector3r()
    angular_velocity: Vector3r = Vector3r()
    linear_acceleration: Vector3r = Vector3r()
    angular_acceleration: Vector3r = Vector3r()


class ImageRequest(NamedTuple):
    camera_name: str = ""
    image_type: int = ImageType.SCENE
    pixels_as_float: bool = False
    compress: bool = False
    annotation_name: str = ""


class ImageResponse(NamedTuple):
    image_data_uint8: Pixels = b""
    image_data_float: Pixels = ()
    camera_position: Vector3r = Vector3r()
    camera_name: str = ""
    camera_orientation: Quaternionr = Quaternionr()
    time_stamp: int = 0
    message: str = ""
    pixels_as_float: bool = False
    compress: bool = False
    width: int = 0
    height: int = 0
    image_type: int = ImageType.SCENE
    annotation_name: str = ""


class ProjectionMatrix(NamedTuple):
    matrix: list[list[float]]


class CameraInfo(NamedTuple):
    pose: WirePose
    fov: float
    proj_mat: ProjectionMatrix


class GeoPoint(NamedTuple):
    latitude: Double
    longitude: Double
    altitude: float


class Box2D(NamedTuple):
    min: Vector2r
    max: Vector2r


class Box3D(NamedTuple):
    min: Vector3r
    max: Vector3r


class DetectionInfo(NamedTuple):
    name: str
    geo_point: GeoPoint
    box2D: Box2D
    box3D: Box3D
    relative_pose: WirePose


class CollisionInfo(NamedTuple):
    has_collided: bool = False
    penetration_depth: float = 0.0
    time_stamp: int = 0
    normal: Vector3r = Vector3r()
    impact_point: Vector3r = Vector3r()
    position: Vector3r = Vector3r()
    object_name: str = ""
    object_id: int = -1


class RCData(NamedTuple):
    timestamp: int = 0
    pitch: float = 0.0
    roll: float = 0.0
    throttle: float = 0.0
    yaw: float = 0.0
    left_z: float = 0.0
    right_z: float = 0.0
    switches: int = 0
    vendor_id: str = ""
    is_initialized: bool = False
    is_valid: bool = False


class MultirotorState(NamedTuple):
    collision: CollisionInfo
    kinematics_estimated: KinematicsState
    gps_location: GeoPoint
    timestamp: int
    landed_state: int
    rc_data: RCData
    ready: bool = True
    ready_message: str = ""
    can_arm: bool = True
