"""The orbit as one would write it on the stock client, with the same checks and files as `capture orbit`.

Run by airsim_capture_speed.py in the client's environment: PORT OUT JSON-LIST-OF-[AZIMUTH, DISTANCE]. Prints seconds.
"""

import json
import math
import sys
import time
from pathlib import Path

import airsim
import cv2
import numpy as np

ACTOR, HEIGHT_M, ELEVATION = "BP_Ada_C_1", 1.68, math.radians(30)
WARMUP_FRAMES = 2
SCENE = airsim.ImageRequest("front_center", airsim.ImageType.Scene, False, False)
SEGMENTS = airsim.ImageRequest("front_center", airsim.ImageType.Segmentation, False, False)


def pixels(response):
    return np.frombuffer(response.image_data_uint8, np.uint8).reshape(response.height, response.width, 3)


def move(client, middle, azimuth_deg, distance_m):
    bearing = math.radians(azimuth_deg)
    way = math.cos(ELEVATION) * math.cos(bearing), math.cos(ELEVATION) * math.sin(bearing), -math.sin(ELEVATION)
    position = middle + airsim.Vector3r(*(distance_m * step for step in way))
    client.simSetVehiclePose(airsim.Pose(position, airsim.to_quaternion(-ELEVATION, 0, bearing + math.pi)), True)
    return position


def set_up(client):
    """Clears the others away, and returns the person's middle in the vehicle's frame and their mask's colour."""
    for other in client.simListSceneObjects("BP_(?!Ada|Sky).*"):
        client.simSetObjectPose(other, airsim.Pose(airsim.Vector3r(0, 0, 200)))
    origin = client.simGetObjectPose("ComputerVision").position - client.simGetVehiclePose().position
    middle = client.simGetObjectPose(ACTOR).position - origin + airsim.Vector3r(0, 0, -HEIGHT_M / 2)
    client.simSetSegmentationObjectID(".*", 0, True)
    client.simSetSegmentationObjectID(ACTOR, 42)
    move(client, middle, 0, 4)
    segments = pixels(client.simGetImages([SEGMENTS])[0])
    return middle, segments[segments.shape[0] // 2, segments.shape[1] // 2]


def main(port, out, views):
    client = airsim.VehicleClient(port=port)
    middle, colour = set_up(client)
    out.mkdir()
    started = time.perf_counter()
    with (out / "labels.jsonl").open("w") as labels:
        for number, (azimuth_deg, distance_m) in enumerate(views):
            position = move(client, middle, azimuth_deg, distance_m)
            for _ in range(WARMUP_FRAMES):
                client.simGetImages([SCENE])
            scene, segments = client.simGetImages([SCENE, SEGMENTS])
            assert scene.camera_position.distance_to(position) < 0.02
            mask = cv2.inRange(pixels(segments), colour, colour)
            left, top, width, height = box = cv2.boundingRect(mask)
            window = np.s_[top - height // 8 : top + height * 9 // 8, left - width // 2 : left + width * 3 // 2]
            cv2.imwrite(str(out / f"{number}.png"), pixels(scene)[window])
            cv2.imwrite(str(out / f"{number}_mask.png"), mask[window])
            labels.write(json.dumps({"box": box, "position": vars(scene.camera_position)}) + "\n")
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
