"""Against bytes recorded from the three real Python clients, and from rpclib with each flavour's real structs."""

import json
import math
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture.foundation.errors import InputError
from airsim_capture.serving.dispatch import Dispatcher, remote
from airsim_capture.serving.replies import pack_reply
from airsim_capture.simulators.airsim.calls import CALLS, Tail
from airsim_capture.simulators.airsim.client import AirSimClient
from airsim_capture.simulators.airsim.connection import Address, RemoteError
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS, DIALECTS
from airsim_capture.simulators.airsim.frames import ColourFrame, depth_of
from airsim_capture.simulators.airsim.structs import (
    ImageRequest,
    ImageResponse,
    Quaternionr,
    Vector3r,
    WirePose,
    YawMode,
)
from airsim_capture.simulators.airsim.wire import ReplyReader, pack_request

REQUESTS = json.loads(Path(__file__).with_name("recorded_requests.json").read_text())
REPLIES = json.loads(Path(__file__).with_name("recorded_replies.json").read_text())
SPEAKERS = {
    "airsim": AIRSIM,
    "colosseum": COLOSSEUM,
    "colosseum-arrays": COLOSSEUM,
    "cosysairsim": COSYS,
    "cosys": COSYS,
}

CAMERA, ACTOR = "front_center", "BP_Ada_C_1"
POSE = WirePose(Vector3r(-6.0, 0.5, -3.0), Quaternionr(0.96592583, 0.0, -0.25881905, 0.0))
IMAGES = [ImageRequest(CAMERA, 0), ImageRequest(CAMERA, 5), ImageRequest(CAMERA, 1, pixels_as_float=True)]
ARGUMENTS = {
    "enableApiControl": [(True,)],
    "armDisarm": [(True,)],
    "takeoff": [(20,)],
    "moveToPosition": [(-6, 0.5, -3, 5, 3e38, 0, YawMode(), -1, 1)],
    "simPause": [(True,)],
    "simContinueForFrames": [(2,)],
    "simContinueForTime": [(0.1,)],
    "simSetVehiclePose": [(POSE, True)],
    "simSetCameraPose": [(CAMERA, POSE)],
    "simSetCameraFov": [(CAMERA, 90)],
    "simGetCameraInfo": [(CAMERA,)],
    "simGetImages": [(IMAGES,)],
    "simGetImage": [(CAMERA, 0)],
    "simListSceneObjects": [(".*",)],
    "simListSceneObjectsTags": [(".*",)],
    "simSpawnObject": [("person", "BP_Ada", POSE, Vector3r(1, 1, 1), False, True)],
    "simDestroyObject": [("person",)],
    "simGetObjectPose": [(ACTOR,)],
    "simSetObjectPose": [(ACTOR, POSE, True)],
    "simGetObjectScale": [(ACTOR,)],
    "simSetSegmentationObjectID": [(ACTOR, 42, False), (".*", 0, True)],
    "simGetSegmentationObjectID": [(ACTOR,)],
    "simListInstanceSegmentationPoses": [(True, False)],
    "simAddDetectionFilterMeshName": [(CAMERA, 0, "BP_Ada*")],
    "simSetDetectionFilterRadius": [(CAMERA, 0, 5000)],
    "simGetDetections": [(CAMERA, 0)],
    "simClearDetectionMeshNames": [(CAMERA, 0)],
    "simEnableWeather": [(True,)],
    "simSetWeatherParameter": [(7, 0.25)],
    "simSetTimeOfDay": [(True, "2024-06-21 12:00:00", False, 1, 60, True)],
    "simRunConsoleCommand": [("r.ForceLOD 0",)],
}
SAMPLES = {"cameraInfoSample": "simGetCameraInfo", "detectionsSample": "simGetDetections"}


class Sent(Exception):
    pass


class Recorder:
    def call(self, method, arguments, extra_s=0.0):
        raise Sent(method, arguments)


class Trickle:
    """Hands out bytes in chunks of the given sizes, in turn."""

    def __init__(self, content, sizes=(1 << 20,)):
        self.content, self.sizes, self.reads = memoryview(content), sizes, 0

    def recv_into(self, buffer):
        self.reads += 1
        size = min(self.sizes[self.reads % len(self.sizes)], len(buffer), len(self.content))
        buffer[:size], self.content = self.content[:size], self.content[size:]
        return size


def decoded(record, sizes=(1 << 20,)):
    method = msgpack.unpackb(bytes.fromhex(record["request_hex"]))[2]
    stream = Trickle(bytes.fromhex(record["hex"]), sizes)
    message_id, error, raw = ReplyReader(stream).read(images=method == "simGetImages")
    assert not stream.content
    if error:
        return message_id, error, None
    return message_id, None, SPEAKERS[record["server"]].decode(CALLS[SAMPLES.get(method, method)].result, raw)


def reply(dialect, note):
    return decoded(next(each for each in REPLIES if SPEAKERS[each["server"]] is dialect and each["note"] == note))


@pytest.mark.parametrize("speaker", ["airsim", "colosseum", "cosysairsim"])
def test_our_requests_are_the_real_clients_byte_for_byte(speaker):
    records = [record for record in REQUESTS if record["client"].split()[0] == speaker]
    client, unused = AirSimClient(Recorder(), SPEAKERS[speaker]), {call: list(each) for call, each in ARGUMENTS.items()}
    assert len(records) >= 41
    for message_id, record in enumerate(records):
        with pytest.raises(Sent) as sent:
            client.call(record["call"], *unused.get(record["call"], [()]).pop(0))
        assert pack_request(message_id, *sent.value.args).hex() == record["hex"], record["call"]


@pytest.mark.parametrize("sizes", [(1 << 20,), (1,), (3, 7)])
def test_every_recorded_reply_decodes_and_our_server_packs_it_alike(sizes):
    assert len(REPLIES) == 45
    for record in REPLIES:
        packed = pack_reply(SPEAKERS[record["server"]], *decoded(record, sizes))
        assert b"".join(packed).hex() == record["hex"], record["note"]


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_recorded_values(dialect):
    (colour,), (depth,) = reply(dialect, "2x1 uint8 image")[2], reply(dialect, "2x1 float image")[2]
    expected = [[[1, 2, 3], [4, 5, 6]]] if dialect is COSYS else [[[3, 2, 1], [6, 5, 4]]]
    assert ColourFrame.of(colour, dialect).rgb().tolist() == expected
    assert (colour.camera_position, colour.camera_orientation, colour.camera_name) == ((1, 2, -3), (1, 0, 0, 0), CAMERA)
    assert depth_of(depth).tolist() == [[6.0, 36.5]]
    assert all(map(math.isnan, reply(dialect, "unknown object pose")[2].position))
    assert reply(dialect, "CameraInfo struct")[2].proj_mat.matrix[2] == [0, 0, 0, 10]
    assert reply(dialect, "DetectionInfo list")[2][0].box2D == ((900, 400), (1000, 700))
    assert RemoteError("call", reply(dialect, "unknown method")[1]).unknown_method
    assert RemoteError("call", reply(dialect, "wrong argument count")[1]).wrong_count
    assert RemoteError("call", reply(dialect, "int given for bool")[1]).wrong_type


class Stubs:
    @remote()
    def simPause(self, paused: bool) -> None: ...

    @remote(Tail.VEHICLE)
    def simSetVehiclePose(self, pose: WirePose, ignore_collision: bool) -> None: ...

    @remote(Tail.CAMERA)
    def simGetImages(self, requests: list[ImageRequest]) -> None: ...


def test_our_server_accepts_and_refuses_what_rpclib_does_in_the_same_words():
    refusals = 0
    for record in REPLIES:
        _, _, method, arguments = msgpack.unpackb(bytes.fromhex(record["request_hex"]))
        if hasattr(Stubs, method) or method == "noSuchCall":
            error, _ = Dispatcher(SPEAKERS[record["server"]], "", [Stubs()]).answer(method, arguments)
            assert error == decoded(record)[1], record["note"]
            refusals += error is not None
    assert refusals == 12


@given(
    st.sampled_from(list(DIALECTS.values())),
    st.lists(
        st.tuples(st.binary(max_size=300), st.lists(st.floats(width=32, allow_nan=False), max_size=40)), max_size=3
    ),
    st.lists(st.integers(1, 200), min_size=1, max_size=4),
)
def test_images_survive_any_chunking(dialect, payloads, sizes):
    images = [ImageResponse(np.frombuffer(raw, np.uint8), np.array(floats, np.float32)) for raw, floats in payloads]
    reader = ReplyReader(Trickle(b"".join(pack_reply(dialect, 7, None, images)) * 2, sizes))
    for _ in range(2):
        read = dialect.decode(list[ImageResponse], reader.read(images=True)[2])
        assert [(bytes(image.image_data_uint8), image.image_data_float.tolist()) for image in read] == payloads


@pytest.mark.parametrize("sizes", [(1 << 20,), (1,), (4, 9)])
def test_floats_that_a_newer_msgpack_wrote_as_integers(sizes):
    values = [0.5, 2.25, 6, 65504, 1.5, 3]
    packed = msgpack.packb([1, 0, None, [{"image_data_float": values, "width": 6}]], use_single_float=True)
    (image,) = ReplyReader(Trickle(packed, sizes)).read(images=True)[2]
    assert (image["image_data_float"].tolist(), image["width"]) == (values, 6)


@given(st.binary(max_size=40))
def test_junk_is_refused_with_an_error_that_the_connection_handles(junk):
    with pytest.raises((ValueError, TypeError, OSError, msgpack.UnpackException)):
        ReplyReader(Trickle(b"\x94\x01\x00\xc0\xdc\xff\xff" + junk)).read(images=True)


def test_a_payload_past_the_limit_is_refused_before_it_is_allocated():
    with pytest.raises(ValueError, match="over the limit"):
        ReplyReader(Trickle(b"\x94\x01\x00\xc0\x91\x9c\xc6\xff\xff\xff\xff")).read(images=True)


def test_numpy_scalars_are_sent_as_plain_numbers():
    assert msgpack.packb(COLOSSEUM.encode(Vector3r(*np.array([1, 2, 3], np.float32)))) == msgpack.packb([1.0, 2.0, 3.0])


def test_addresses():
    assert Address.parse("airsim://localhost") == ("localhost", 41451)
    assert str(Address.parse(" airsim://[::1]:5/ ")) == "airsim://[::1]:5"
    for wrong in ("127.0.0.1:41451", "http://localhost", "airsim://", "airsim://localhost:99999", "airsim://a..b"):
        with pytest.raises(InputError, match="Write it like airsim://"):
            Address.parse(wrong)
