"""The served world has the quirks that scripts meet in Unreal."""

import math
import socket
import time

import cv2
import msgpack
import numpy as np
import pytest

from airsim_capture import InputError
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.serving.server import AirSimServer
from airsim_capture.serving.service import Service
from airsim_capture.simulators.airsim.calls import CALLS
from airsim_capture.simulators.airsim.client import AirSimClient, detect_dialect
from airsim_capture.simulators.airsim.connection import RemoteError, SocketConnection
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS, DIALECTS
from airsim_capture.simulators.airsim.frames import ColourFrame, depth_of
from airsim_capture.simulators.airsim.ned import pose_from_wire
from airsim_capture.simulators.airsim.structs import ImageRequest, ImageType, Vector3r, WirePose, YawMode
from tests.airsim.stand_in import ADA, CAST, embedded

ONLY_IN = {
    "simListSceneObjectsByTag": COLOSSEUM,
    "simListSceneObjectsTags": COSYS,
    "simListInstanceSegmentationObjects": COSYS,
    "simListInstanceSegmentationPoses": COSYS,
}


@pytest.fixture
def connect(serve):
    connections = []

    def start(dialect=AIRSIM, *arguments, **options):
        server = serve(dialect, *arguments, **options)
        connections.append(SocketConnection(server.address, 30))
        return server, AirSimClient(connections[-1], dialect)

    yield start
    for connection in connections:
        connection.close()


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_each_dialect_is_detected_and_serves_its_calls_with_the_clients_arguments(connect, dialect):
    server, client = connect(dialect, "multirotor")
    assert detect_dialect(client.connection) is dialect
    for method, call in CALLS.items():
        handler = server.dispatcher.handlers.get(method)
        assert (handler is not None) == (ONLY_IN.get(method, dialect) is dialect), method
        assert handler is None or (tuple(handler.kinds), handler.tail) == (call.arguments, call.tail), method


def test_a_missing_call_is_named_to_the_client_and_once_to_the_owner(connect):
    missing = []
    _, client = connect(on_missing=missing.append)
    for _ in range(2):
        with pytest.raises(RemoteError, match="could not find function 'getLidarData' with argument count 2"):
            client.connection.call("getLidarData", ["", ""])
    assert (missing, client.call("ping")) == (["getLidarData"], True)


def test_two_origins_and_nan_poses(connect):
    _, client = connect(mode="multirotor")
    assert client.call("simGetObjectPose", "SimpleFlight").position == pytest.approx((-8, 1, -0.12))
    assert client.call("simGetVehiclePose").position == pytest.approx((0, 0, -0.12))
    assert client.images(ImageType.SCENE)[0].camera_position == pytest.approx((0.46, 0, -0.12))
    assert all(map(math.isnan, np.concatenate(client.call("simGetObjectPose", "Ada"))))
    assert client.call("simGetObjectScale", "Ada") == (0, 0, 0)
    assert client.call("simSetObjectPose", "Ada", WirePose(), True) is False


def test_computer_vision_mode_has_no_vehicle_api(connect):
    _, client = connect()
    for method, argument, fragment in [
        ("takeoff", 20, "could not find function"),
        ("enableApiControl", True, "is not available"),
        ("simContinueForFrames", 1, "not implemented"),
    ]:
        with pytest.raises(RemoteError, match=fragment):
            client.call(method, argument)
    assert connect(COSYS)[1].call("armDisarm", True)


def test_a_drone_moves_only_when_armed(connect):
    _, client = connect(mode="multirotor")
    move = ("moveToPosition", 10, 0, -5, 5, 60, 0, YawMode(False, 90), -1, 1)
    assert client.call(*move) is False
    client.call("enableApiControl", True)
    client.call("armDisarm", True)
    assert client.call(*move)
    pose = client.call("simGetVehiclePose")
    assert 0.05 < math.dist(pose.position, (10, 0, -5)) < 0.15
    assert pose.orientation == pytest.approx((0.7071, 0, 0, 0.7071), abs=1e-4)
    client.call("reset")
    assert client.call("getMultirotorState").landed_state == 0


def test_segmentation_names(connect):
    _, stock = connect()
    assert stock.call("simSetSegmentationObjectID", "bp_ada.*", 2, True)
    assert not stock.call("simSetSegmentationObjectID", ADA.lower(), 3, False)
    assert [stock.call("simGetSegmentationObjectID", name) for name in (ADA, ADA.lower())] == [-1, 2]
    assert (ColourFrame.of(stock.images(ImageType.SEGMENTATION)[0], AIRSIM).rgb() == (112, 105, 191)).all(axis=2).any()
    _, cosys = connect(COSYS)
    assert not cosys.call("simSetSegmentationObjectID", ADA, 2, False)
    assert ColourFrame.of(cosys.images(ImageType.SEGMENTATION)[0], COSYS).rgb()[0, 0].tolist() == [255, 255, 255]


def test_image_types_sizes_and_formats(connect):
    _, client = connect()
    kinds = [ImageRequest("0", kind, pixels_as_float=1 <= kind <= 4) for kind in range(9)]
    images = client.call("simGetImages", [*kinds, ImageRequest("0", 0, compress=True)])
    assert [image.width for image in images] == [320, 320, 256, 256, 256, 320, 256, 256, 0, 320]
    assert "does not draw" in images[8].message
    assert images[1].image_data_float.max() == 65504
    assert np.array_equal(images[1].image_data_float, images[1].image_data_float.astype(np.float16))
    # The bottom middle pixel shows level ground 1.5 m below the camera.
    assert depth_of(images[1])[-1, 160] == pytest.approx(1.5 * 277.13 / 89.5, abs=0.02)
    assert depth_of(images[2])[-1, 128] == pytest.approx(1.5 * math.hypot(128, 71.5) / 71.5, abs=0.02)
    assert ColourFrame.of(images[6], AIRSIM).rgb()[-3, 128].tolist() == pytest.approx([127, 127, 255], abs=4)
    png = cv2.imdecode(images[9].image_data_uint8, cv2.IMREAD_UNCHANGED)
    assert np.array_equal(png[..., 2::-1], ColourFrame.of(images[0], AIRSIM).rgb())


def test_a_large_frame_is_the_same_drawn_in_strips(connect):
    server, client = connect(lens=(lens := Lens(800, 450, 60)))
    (image,) = client.images(ImageType.SCENE)
    pose = pose_from_wire(WirePose(image.camera_position, image.camera_orientation), server.service.pawn.origin)
    whole = embedded().render(server.service.level.scene()[0], Camera(lens, pose), lens.frame)
    assert np.array_equal(ColourFrame.of(image, AIRSIM).rgb(), whole.image)


def test_the_projection_matrix_is_unreals(connect):
    matrix = connect(lens=Lens(320, 180, 90))[1].call("simGetCameraInfo", "0").proj_mat.matrix
    assert np.allclose(matrix, [[0, 1, 0, 0], [0, 0, -16 / 9, 0], [0, 0, 0, 10], [-1, 0, 0, 0]])


def test_weather_and_the_time_of_day_change_the_light(connect):
    server, client = connect()
    client.call("simSetWeatherParameter", 7, 0.75)
    assert server.service.level.light.overcast == 0
    client.call("simEnableWeather", True)
    clock = time.localtime(1_719_021_600)  # Six hours past noon in Redmond, at midsummer.
    client.call("simSetTimeOfDay", True, time.strftime("%Y-%m-%d %H:%M:%S", clock), clock.tm_isdst > 0, 1, 60, True)
    light = server.service.level.light
    assert (light.overcast, light.haze) == (0.75, 0.75)
    assert (light.sun_heading_deg, light.sun_elevation_deg) == pytest.approx((285, 18), abs=2)


def test_spawning_renames_and_input_that_crashes_unreal_is_named(connect):
    server, client = connect()
    spawn = WirePose(), Vector3r(1, 1, 1), False, True
    assert [client.call("simSpawnObject", "extra", "BP_Ada", *spawn) for _ in range(2)] == ["extra", "extra1"]
    assert client.call("simDestroyObject", "extra1")
    for method, *arguments in [
        ("simSpawnObject", "extra", "BP_Ada", *spawn),
        ("simSpawnObject", "other", "BP_Nobody", *spawn),
        ("simListSceneObjects", "*"),
        ("simSetCameraFov", "nose", 90),
        ("simGetImage", "0", 99),
    ]:
        with pytest.raises(RemoteError, match="likely to crash a real Unreal"):
            client.call(method, *arguments)
    server.crashes.clear()


def test_pipelined_calls_notifications_and_junk(connect):
    server, client = connect()
    with socket.create_connection(server.address) as link:
        link.sendall(b"".join(map(msgpack.packb, [[2, "simPause", [True]], [0, 5, "simIsPaused", []], "junk"])))
        assert msgpack.unpackb(link.makefile("rb").read()) == [1, 5, None, True]
    assert client.call("ping")


def test_a_port_in_use_and_settings_that_cannot_be_served(serve):
    server = serve()
    assert server.address.host == "127.0.0.1"
    with pytest.raises(InputError, match="Choose another --port"):
        AirSimServer(server.dispatcher, port=server.address.port)
    for text, message in [('{"SimMode": "Car"}', "SimMode is 'Car'"), ("{", "mine.json: Invalid JSON")]:
        with pytest.raises(InputError, match=message):
            Service(embedded(), CAST, AIRSIM, text, "mine.json")
