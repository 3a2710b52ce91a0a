"""What each remote call takes and returns. The servers have no default arguments, so counts must be exact."""

from enum import Enum, auto
from typing import Any, NamedTuple

from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.structs import (
    CameraInfo,
    DetectionInfo,
    ImageRequest,
    ImageResponse,
    KinematicsState,
    MultirotorState,
    Vector3r,
    WirePose,
    YawMode,
)


class Tail(Enum):
    """The closing arguments of a call, which is where the dialects differ."""

    NONE = auto()
    VEHICLE = auto()
    CAMERA = auto()
    CAMERA_LAYER = auto()
    NED = auto()

    def values(self, dialect: Dialect, vehicle: str) -> list[Any]:
        if self is Tail.NONE:
            return []
        if self is Tail.NED:
            return [] if dialect.has_external_cameras else [True]
        if self is not Tail.VEHICLE and dialect.has_external_cameras:
            return [vehicle, False]
        return [vehicle, ""] if self is Tail.CAMERA_LAYER else [vehicle]


class Call(NamedTuple):
    arguments: tuple[Any, ...] = ()
    result: Any = None
    tail: Tail = Tail.NONE


CALLS = {
    "ping": Call((), bool),
    "getServerVersion": Call((), int),
    "getMinRequiredClientVersion": Call((), int),
    "getSettingsString": Call((), str),
    "listVehicles": Call((), list[str]),
    "reset": Call(),
    "simPause": Call((bool,)),
    "simIsPaused": Call((), bool),
    "simContinueForFrames": Call((int,)),
    "simContinueForTime": Call((float,)),
    "simRunConsoleCommand": Call((str,), bool),
    "simEnableWeather": Call((bool,)),
    "simSetWeatherParameter": Call((int, float)),
    "simSetTimeOfDay": Call((bool, str, bool, float, float, bool)),
    # The vehicle
    "enableApiControl": Call((bool,), None, Tail.VEHICLE),
    "armDisarm": Call((bool,), bool, Tail.VEHICLE),
    "takeoff": Call((float,), bool, Tail.VEHICLE),
    "hover": Call((), bool, Tail.VEHICLE),
    "moveToPosition": Call((float, float, float, float, float, int, YawMode, float, float), bool, Tail.VEHICLE),
    "getMultirotorState": Call((), MultirotorState, Tail.VEHICLE),
    "simSetVehiclePose": Call((WirePose, bool), None, Tail.VEHICLE),
    "simGetVehiclePose": Call((), WirePose, Tail.VEHICLE),
    "simSetKinematics": Call((KinematicsState, bool), None, Tail.VEHICLE),
    # Cameras
    "simGetImages": Call((list[ImageRequest],), list[ImageResponse], Tail.CAMERA),
    "simGetImage": Call((str, int), Any, Tail.CAMERA_LAYER),
    "simGetCameraInfo": Call((str,), CameraInfo, Tail.CAMERA),
    "simSetCameraPose": Call((str, WirePose), None, Tail.CAMERA),
    "simSetCameraFov": Call((str, float), None, Tail.CAMERA),
    "simAddDetectionFilterMeshName": Call((str, int, str), None, Tail.CAMERA_LAYER),
    "simSetDetectionFilterRadius": Call((str, int, float), None, Tail.CAMERA_LAYER),
    "simClearDetectionMeshNames": Call((str, int), None, Tail.CAMERA_LAYER),
    "simGetDetections": Call((str, int), list[DetectionInfo], Tail.CAMERA_LAYER),
    # Actors
    "simListSceneObjects": Call((str,), list[str]),
    "simListSceneObjectsByTag": Call((str,), list[str]),
    "simListSceneObjectsTags": Call((str,), list[list[str]]),
    "simListAssets": Call((), list[str]),
    "simSpawnObject": Call((str, str, WirePose, Vector3r, bool, bool), str),
    "simDestroyObject": Call((str,), bool),
    "simGetObjectPose": Call((str,), WirePose, Tail.NED),
    "simSetObjectPose": Call((str, WirePose, bool), bool),
    "simGetObjectScale": Call((str,), Vector3r),
    "simSetSegmentationObjectID": Call((str, int, bool), bool),
    "simGetSegmentationObjectID": Call((str,), int),
    "simListInstanceSegmentationObjects": Call((), list[str]),
    "simListInstanceSegmentationPoses": Call((bool, bool), list[WirePose]),
}
