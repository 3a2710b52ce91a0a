"""One test for each kind of trouble that AirSim's users have reported, against a server that has it.

Each names one thread in microsoft/AirSim, CodexLabsLLC/Colosseum or Cosys-Lab/Cosys-AirSim.
"""

import json
import subprocess
import sys
import time
from collections import deque
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from airsim_capture import BoxSource, Flag, InputError, SimulatorError
from airsim_capture.serving.dispatch import CallError
from airsim_capture.serving.world_api import NAN_POSE
from airsim_capture.simulators.airsim.client import AirSimClient
from airsim_capture.simulators.airsim.connection import RemoteError, SocketConnection
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS
from airsim_capture.simulators.airsim.ned import shifted
from airsim_capture.simulators.airsim.structs import ImageRequest, ImageType, ProjectionMatrix, Vector3r, WirePose
from tests.airsim.stand_in import ADA, BEN, CAST, PLAN, assert_true_to_life, capture, crops_in, truth_of, with_wall


def recolour(image, kind, change):
    return image._replace(image_data_uint8=change(image.image_data_uint8)) if image.image_type == kind else image


def test_01_slow_capture(serve, tmp_path):
    """AirSim 2425. Every image call is slow, so a view must cost one, uncompressed, and nothing when resumed."""
    server = serve()
    server.before_reply = lambda link, method, arguments: time.sleep(0.01 * (method == "simGetImages"))
    capture(server, tmp_path / "out", warmup_frames=0)
    asked = [arguments[0] for method, arguments in server.calls if method == "simGetImages"]
    assert [[request["image_type"] for request in call] for call in asked[-6:]] == [[0, 5]] * 6
    assert not any(request["compress"] for call in asked for request in call)
    assert capture(server, tmp_path / "out").already_there == 6


def test_02_empty_images(serve, tmp_path):
    """AirSim 1755. Some come back empty, or with one dummy byte; those at 9 m always do."""
    server, numbers, is_broken = serve(), count(), [True]

    def empty(image):
        number = next(numbers)
        if number % 7 == 3 or (is_broken and abs(server.camera_distance_m() - 9) < 0.1):
            return image._replace(image_data_uint8=b"\0" * (number % 2), image_data_float=(), width=0, height=0)
        return image

    server.patch_images(empty)
    assert capture(server, tmp_path / "out").failed == 3
    assert_true_to_life(crops_in(tmp_path / "out"), 3)
    failures = [json.loads(line) for line in (tmp_path / "out" / "failures.jsonl").read_text().splitlines()]
    assert all("d009" in failure["view"] and "empty" in failure["reason"] for failure in failures)
    is_broken.clear()
    assert capture(server, tmp_path / "out").captured == 3
    assert_true_to_life(crops_in(tmp_path / "out"))


@pytest.mark.parametrize("dialect", [AIRSIM, COSYS], ids=["bgra", "rgba"])
def test_03_four_channels(serve, tmp_path, dialect):
    """AirSim 2578."""
    server = serve(dialect)
    for kind in (ImageType.SCENE, ImageType.SEGMENTATION):
        server.patch_images(lambda image, kind=kind: recolour(image, kind, lambda raw: np.insert(raw, 3, 255, axis=2)))
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))


@pytest.mark.parametrize("admits_it", [True, False], ids=["with its old pose", "with the new pose"])
def test_04_picture_from_the_previous_pose(serve, tmp_path, admits_it):
    """AirSim 1200. Images lag three frames behind a teleport, which is more than the usual warm-up."""
    server, recent = serve(), deque(maxlen=4)
    pawn = server.service.pawn

    def lag(original, requests):
        recent.append(pawn.pose)
        pawn.pose = recent[0]
        images = original(requests)
        pawn.pose = now = recent[-1]
        claimed = {} if admits_it else {"camera_position": now.position, "camera_orientation": now.orientation}
        return [image._replace(**claimed) for image in images]

    server.patch("simGetImages", lag)
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))


def test_05_the_drone_does_not_stay_where_it_is_put(serve, tmp_path):
    """AirSim 4743. It keeps its speed through a teleport and falls, and its actor follows a tick later."""
    server = serve(mode="multirotor")
    pawn, vehicle, body = server.service.pawn, server.service.vehicle, {"pose": server.service.pawn.pose, "speed": 0.0}

    def tick(frames):
        for _ in range(frames):
            body["speed"] += 9.8 / 20
            body["pose"] = body["pose"]._replace(
                position=shifted(body["pose"].position, Vector3r(z_val=body["speed"] / 20))
            )
            pawn.pose = body["pose"]

    server.before_reply = lambda link, method, arguments: tick(not vehicle.paused and body["pose"] != pawn.start)
    server.patch("simSetVehiclePose", lambda _, pose, ignore: body.update(pose=pose))
    server.patch("simSetKinematics", lambda _, state, ignore: body.update(pose=WirePose(*state[:2]), speed=0.0))
    server.patch("simContinueForFrames", lambda original, frames: tick(frames) or original(frames))
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))

    server.patch("simSetKinematics", lambda *_: None)
    stuck = capture(server, tmp_path / "stuck")
    assert (stuck.crops, stuck.failed, "from where it is put" in stuck.last_failure) == (0, 6, True)


def test_06_mask_colours_do_not_match_the_table(serve, tmp_path):
    """AirSim 3423. Another gamma, with dither, and our first id comes out in the background's colour."""
    server, generator = serve(), np.random.default_rng(0)

    def regrade(raw):
        raw = raw * (raw != (6, 108, 153)).any(axis=2, keepdims=True)
        return ((raw / 255) ** 0.6 * 250).astype(np.uint8) + generator.integers(0, 2, raw.shape, np.uint8)

    server.patch_images(lambda image: recolour(image, ImageType.SEGMENTATION, regrade))
    capture(server, tmp_path / "out")
    crops = crops_in(tmp_path / "out")
    assert {crop.box_source for crop in crops} == {BoxSource.MASK}
    assert_true_to_life(crops)


@pytest.mark.parametrize("shown", ["nothing", "only skin"])
def test_07_people_missing_from_the_mask(serve, tmp_path, shown):
    """Cosys-AirSim 109. The call succeeds and Ada stays grey; a regular expression would crash it."""

    def lose_ada(drawn, scene):
        if scene.people and scene.people[0].person == CAST[0]:
            drawn.instances[(drawn.instances == 1) & ((drawn.parts != 1) | (shown == "nothing"))] = 0

    server, notes = serve(COSYS, retouch=lose_ada), []
    capture(server, tmp_path / "out", ["ada", "ben"], notes=notes)
    crops = crops_in(tmp_path / "out")
    assert [crop.box_source for crop in crops] == [BoxSource.PROJECTION] * 6 + [BoxSource.MASK] * 6
    assert crops[0].mask is None
    assert_true_to_life(crops, 12, box_px=3)
    assert notes == ["BP_Ada_C_1 does not show in the segmentation image, so their boxes come from projection."]
    assert not any(arguments[2] for method, arguments in server.calls if method == "simSetSegmentationObjectID")


def test_08_loose_or_flickering_detections(serve, tmp_path):
    """AirSim 4367. Boxes owe nothing to the detection calls."""
    server, numbers = serve(), count()
    server.patch("simGetDetections", lambda original, *given: original(*given) * (next(numbers) % 2))
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))
    assert server.count("simGetDetections") == 0


def test_09_intrinsics(serve, tmp_path):
    """AirSim 3573. The picture is 150 degrees wide while CameraInfo says 90."""

    def widen(settings):
        settings["CameraDefaults"]["CaptureSettings"][1]["FOV_Degrees"] = 150

    server = serve(edit=widen)
    server.patch("simGetCameraInfo", lambda original, camera: original(camera)._replace(fov=90.0))
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))
    assert crops_in(tmp_path / "out")[0].intrinsics[0, 0] == pytest.approx(277.128, abs=1e-3)

    deaf = serve(edit=widen)
    deaf.patch("simSetCameraFov", lambda *_: None)
    with pytest.raises(SimulatorError, match=r"stays 150\.0 degrees wide"):
        capture(deaf, tmp_path / "deaf")

    old = serve(edit=widen)
    junk = ProjectionMatrix([[float("nan")] * 4] * 4)
    old.patch("simGetCameraInfo", lambda original, camera: original(camera)._replace(proj_mat=junk))
    capture(old, tmp_path / "old")
    assert_true_to_life(crops_in(tmp_path / "old"))


@pytest.mark.parametrize("fly", [False, True], ids=["teleported", "flying"])
def test_10_drone_parts_in_the_picture(serve, tmp_path, fly):
    """AirSim 1805. The picture is spoilt whenever a propeller, 0.55 m from the drone's middle, is ahead of the lens."""

    def show_propellers(drawn, scene):
        body = np.array(server.service.pawn.global_pose.position) * (1, -1, -1)
        if (body - drawn.camera.pose.position_m) @ drawn.camera.pose.rotation[:, 2] > -0.55:
            drawn.image[::2] = 255, 0, 255

    server = serve(mode="multirotor", retouch=show_propellers)
    (stock_view,) = server.service.cameras.simGetImages([ImageRequest("0")])
    assert (stock_view.image_data_uint8[0] == (255, 0, 255)).all()
    capture(
        server, tmp_path / "out", fly=fly, plan=PLAN.model_copy(update={"elevations_deg": (5, 90), "distances_m": (5,)})
    )
    crops = crops_in(tmp_path / "out")
    assert len(crops) == 6
    assert not any((crop.image == (255, 0, 255)).all(axis=2).any() for crop in crops)


def test_11_the_client_will_not_install(serve, tmp_path):
    """AirSim 4920. A capture works where importing the stock client, or what it needs, fails."""
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['airsim', 'cosysairsim', 'msgpackrpc', 'tornado']))\n"
        "from airsim_capture.cli.app import main; main()"
    )
    orbit = [
        "orbit",
        "--asset",
        "ada",
        "--angles",
        "2",
        "--distances",
        "6",
        "--sim",
        serve().url,
        "--out",
        tmp_path / "out",
    ]
    subprocess.run([sys.executable, "-c", script, *orbit], check=True, capture_output=True)
    assert len(crops_in(tmp_path / "out")) == 2


@pytest.mark.parametrize("fork", [COLOSSEUM, COSYS], ids=["colosseum", "cosys"])
def test_12_the_stock_client_fails_against_the_forks(serve, tmp_path, fork):
    """Colosseum 109."""
    server = serve(fork)
    connection = SocketConnection(server.address, 5)
    with pytest.raises(RemoteError, match="this build takes other arguments"):
        AirSimClient(connection, AIRSIM).images(ImageType.SCENE)
    connection.close()
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))


def test_12_a_fork_too_old_to_tell_from_airsim_is_refused(serve, tmp_path):
    server = serve(COSYS)
    server.patch("getServerVersion", lambda _: 1)
    with pytest.raises(SimulatorError, match="older than we support"):
        capture(server, tmp_path / "out")


def test_13_transparent_or_black_pictures(serve, tmp_path):
    """Colosseum 81. Alpha is zero throughout, and the pictures at 9 m are black."""
    server = serve(COLOSSEUM)

    def spoil(raw):
        return np.insert(raw * bool(abs(server.camera_distance_m() - 9) > 0.1), 3, 0, axis=2)

    server.patch_images(lambda image: recolour(image, ImageType.SCENE, spoil))
    result = capture(server, tmp_path / "out")
    assert (result.failed, "one flat colour" in result.last_failure) == (3, True)
    assert_true_to_life(crops_in(tmp_path / "out"), 3)


@pytest.mark.parametrize(("gain", "flag"), [(0.05, "dark"), (9, "blown_out")])
def test_14_captures_look_unlike_the_viewport(serve, tmp_path, gain, flag):
    """AirSim 1033."""
    server = serve(
        retouch=lambda drawn, scene: replace(drawn, image=(drawn.image * float(gain)).clip(0, 255).astype(np.uint8))
    )
    assert capture(server, tmp_path / "out").flagged == {flag: 6}


def test_15_the_person_cannot_be_found(serve, tmp_path):
    """AirSim 5012. A mistyped name is not listed, and an actor that was streamed in has a pose of NaNs."""
    server = serve()
    with pytest.raises(InputError, match=r"no actor for 'Adda'.*Did you mean 'ada'.*BP_Ada_C_1, BP_Ben_C_1.*ID Name"):
        capture(server, tmp_path / "out", "Adda")
    server.patch("simGetObjectPose", lambda original, name: NAN_POSE if name == ADA else original(name))
    with pytest.raises(InputError, match=r"gives no pose.*persistent level"):
        capture(server, tmp_path / "out", ["ben", "ada"])
    assert server.count("simSetObjectPose") == 0


def test_16_spawning_kills_the_simulator(serve, tmp_path):
    """Cosys-AirSim 124."""
    server = serve(COSYS)
    del server.service.level.actors[BEN]

    def die(*_):
        server.before_reply = lambda link, method, arguments: link.close()
        server.server_close()
        raise CallError

    server.patch("simSpawnObject", die)
    with pytest.raises(InputError, match="no actor for 'ben'"):
        capture(server, tmp_path / "out", ["ada", "ben"])
    with pytest.raises(InputError, match="nor the project's blueprints hold 'zoe'"):
        capture(server, tmp_path / "out", "zoe", spawn=True)
    assert server.count("simSpawnObject") == 0
    with pytest.raises(SimulatorError, match=r"during simSpawnObject.*Finished views are kept"):
        capture(server, tmp_path / "out", ["ada", "ben"], spawn=True, timeout_s=0.5)
    assert_true_to_life(crops_in(tmp_path / "out"))


@pytest.mark.parametrize(("in_mask", "depth_check"), [(False, True), (True, False)], ids=["nanite", "ordinary"])
def test_17_what_hides_a_person_may_be_missing_from_the_mask(serve, tmp_path, in_mask, depth_check):
    """Colosseum 47. A wall hides their lower two thirds from azimuth 230."""
    server = serve(COLOSSEUM, retouch=lambda drawn, scene: with_wall(drawn, scene, in_mask))
    capture(server, tmp_path / "out", depth_check=depth_check)
    crops = crops_in(tmp_path / "out")
    assert_true_to_life(crops[:4], 4)
    for crop in crops[4:]:
        assert crop.flags == Flag.HIDDEN
        assert crop.box_xyxy.height < 0.5 * truth_of(crop).box.height
