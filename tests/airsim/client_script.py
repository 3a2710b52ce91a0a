"""What a user of the real Python clients would write. Run in their environment: PACKAGE PORT. Prints JSON."""

import importlib
import json
import math
import sys

import numpy as np


def xyz(vector):
    return [vector.x_val, vector.y_val, vector.z_val]


def fly(airsim, client):
    client.enableApiControl(True)
    client.armDisarm(True)
    on_ground = client.getMultirotorState().landed_state
    client.takeoffAsync().join()
    climbed = client.getMultirotorState()
    client.moveByVelocityZAsync(1, 0, -4, 1).join()
    client.moveOnPathAsync([airsim.Vector3r(0, 0, -5)], 3).join()
    client.rotateToYawAsync(0).join()
    client.moveToPositionAsync(2, -1, -3, 2).join()
    client.hoverAsync().join()
    return {
        "landed": [on_ground, climbed.landed_state],
        "climbed": xyz(climbed.kinematics_estimated.position),
        "arrived": xyz(client.simGetVehiclePose().position),
        "altitudes": [client.getGpsData().gnss.geo_point.altitude, client.getBarometerData().altitude],
        "gravity": client.getImuData().linear_acceleration.z_val,
        "north": client.getMagnetometerData().magnetic_field_body.x_val,
        "collided": client.simGetCollisionInfo().has_collided,
        "kelvin": client.simGetGroundTruthEnvironment().temperature,
    }


def look(airsim, client):
    (actor,) = client.simListSceneObjects("BP_Ada.*")
    is_cosys = airsim.__name__ == "cosysairsim"
    keys = [key for key in client.simListInstanceSegmentationObjects() if actor in key] if is_cosys else [actor]
    assert all(client.simSetSegmentationObjectID(key, 42) for key in keys)
    half = math.radians(-20) / 2
    client.simSetCameraPose("0", airsim.Pose(orientation_val=airsim.Quaternionr(0, math.sin(half), 0, math.cos(half))))
    client.simSetCameraFov("0", 50)
    kinds = airsim.ImageType
    requests = [(kinds.Scene, False, False), (kinds.Segmentation, False, False), (kinds.DepthPlanar, True, False)]
    scene, segments, depth = client.simGetImages([airsim.ImageRequest("0", *request) for request in requests])
    colours = np.frombuffer(segments.image_data_uint8, np.uint8).reshape(segments.height, segments.width, 3)
    mask = (colours == ((191, 95, 255) if is_cosys else (106, 31, 92))).all(axis=2)
    client.simAddDetectionFilterMeshName("0", kinds.Scene, "BP_Ada*")
    return {
        "size": [scene.width, scene.height, len(scene.image_data_uint8)],
        "mask_pixels": int(mask.sum()),
        "depth_m": float(np.median(airsim.get_pfm_array(depth)[mask])),
        "png": bytes(client.simGetImage("0", kinds.Scene))[1:4].decode(),
        "detected": [found.name for found in client.simGetDetections("0", kinds.Scene)],
        "fov": client.simGetCameraInfo("0").fov,
        "unknown_is_nan": math.isnan(client.simGetObjectPose("Ada").position.x_val),
    }


if __name__ == "__main__":
    package = importlib.import_module(sys.argv[1])
    connected = package.MultirotorClient(port=int(sys.argv[2]), timeout_value=60)
    connected.confirmConnection()
    print(json.dumps(fly(package, connected) | look(package, connected)))
