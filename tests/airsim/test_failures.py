"""Nothing finished is lost, nothing is mislabelled, and everyone gets home."""

import random
import signal
import socket
import subprocess
import time
from itertools import count
from threading import Event

import pytest

from airsim_capture import SimulatorError, connect_unreal
from airsim_capture.serving.replies import pack_reply
from airsim_capture.simulators.airsim.dialects import AIRSIM, DIALECTS
from airsim_capture.simulators.airsim.ned import shifted
from airsim_capture.simulators.airsim.structs import Vector3r, WirePose
from tests.airsim.stand_in import ADA, BEN, CAPTURE, MANIFEST, assert_true_to_life, capture, crops_in

TIMEOUT_S = 0.25


def hang_up(link):
    link.shutdown(socket.SHUT_RDWR)
    raise ConnectionError


def is_at_bens_second_view(server):
    is_in_front = server.service.pawn.global_pose.position.x_val > 7
    return server.poses()[ADA][2] > 100 and is_in_front and abs(server.camera_distance_m() - 9) < 0.2


class Gremlin:
    """Strikes a share of all calls, during set-up and tidying too."""

    def __init__(self, server, seed, share):
        self.server, self.random, self.share = server, random.Random(seed), share
        self.struck, self.earlier = set(), {}
        server.before_reply = self.strike
        server.patch_images(self.spoil)

    def strike(self, link, method, arguments):
        if self.random.random() > self.share:
            return
        self.struck.add(fault := self.random.choice(["drop", "drop after running", "drop in mid-reply", "stall"]))
        if fault == "stall":
            time.sleep(1.2 * TIMEOUT_S)
        elif fault != "drop":
            reply = b"".join(
                pack_reply(self.server.dispatcher.dialect, 0, *self.server.dispatcher.answer(method, arguments))
            )
            link.sendall(reply[: len(reply) // 2 * (fault == "drop in mid-reply")])
        hang_up(link)

    def spoil(self, image):
        history = self.earlier.setdefault(image.image_type, [])
        stale = [old for old in history if old.camera_position != image.camera_position]
        history.append(image)
        if self.random.random() > 4 * self.share:
            return image
        self.struck.add(fault := self.random.choice(["stale", "empty"]) if stale else "empty")
        return stale[-1] if fault == "stale" else image._replace(image_data_uint8=b"", image_data_float=(), width=0)


@pytest.mark.parametrize(("seed", "dialect"), list(enumerate(DIALECTS.values())))
def test_faults_at_random_points(serve, tmp_path, seed, dialect):
    server = serve(dialect, ["computer-vision", "multirotor"][seed % 2])
    capture(server, tmp_path / "warm", ["ada", "ben"])
    gremlin = Gremlin(server, seed, 0.05)
    assert capture(server, tmp_path / "out", ["ada", "ben"], timeout_s=TIMEOUT_S).failed == 0
    assert_true_to_life(crops_in(tmp_path / "out"), 12)
    assert all(crop.mask is not None for crop in crops_in(tmp_path / "out"))
    assert len(gremlin.struck) >= 4
    assert server.poses() == server.homes


@pytest.mark.parametrize("period", [3, 9])
def test_faults_that_come_like_clockwork(serve, tmp_path, period):
    server, images = serve(mode="multirotor"), count(1)
    server.before_reply = lambda link, method, arguments: len(server.calls) % (6 * period) or hang_up(link)
    server.patch("simGetImages", lambda original, requests: original(requests) if next(images) % period else [])
    assert capture(server, tmp_path / "out", ["ada", "ben"]).failed == 0
    assert_true_to_life(crops_in(tmp_path / "out"), 12)


@pytest.mark.parametrize("late_method", ["simSetCameraFov", "simSetObjectPose", "simSetSegmentationObjectID"])
def test_a_stalled_call_that_takes_effect_much_later(serve, tmp_path, late_method):
    """The call would widen the lens, bring Ada back on, or take Ben's id away."""
    server, held, released = serve(), [], []
    capture(server, tmp_path / "warm", ["ben", "ada"])

    def delay(link, method, arguments):
        spoils = {"simSetObjectPose": ADA, "simSetSegmentationObjectID": BEN}.get(method, "front_center")
        if method == late_method and arguments[0] == spoils and not held:
            held.append([ADA, *AIRSIM.encode([WirePose()]), True] if method == "simSetObjectPose" else arguments)
            time.sleep(1.5 * TIMEOUT_S)
            hang_up(link)
        if held and not released and method == "simGetImages" and is_at_bens_second_view(server):
            released.append(server.dispatcher.answer(late_method, held[0]))

    server.before_reply = delay
    capture(server, tmp_path / "out", ["ada", "ben"], timeout_s=TIMEOUT_S)
    assert released
    assert_true_to_life(crops_in(tmp_path / "out"), 12)


def test_unreal_is_restarted_in_the_middle_of_bens_orbit(serve, tmp_path):
    server, restarts = serve(mode="multirotor"), []

    def restart(link, method, arguments):
        if not restarts and is_at_bens_second_view(server):
            restarts.append(server.restart())
            hang_up(link)

    server.before_reply = restart
    assert capture(server, tmp_path / "out", ["ada", "ben"]).failed == 0
    assert restarts
    assert_true_to_life(crops_in(tmp_path / "out"), 12)


def test_someone_who_wanders_off_is_put_back_or_their_view_fails(serve, tmp_path):
    server, steps = serve(), [1]
    ada = server.service.level.actors[ADA]

    def wander(link, method, arguments):
        if steps and method == "simGetImages" and abs(server.camera_distance_m() - 9) < 0.2:
            ada.pose = ada.pose._replace(position=shifted(ada.pose.position, Vector3r(0, steps.pop(), 0)))

    server.before_reply = wander
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))
    steps.append(1)
    result = capture(server, tmp_path / "in place", in_place=True)
    assert (result.captured, "does not keep still" in result.last_failure) == (1, True)


def interrupted_orbit(server, out, how):
    """Runs the command, and stops it while Ben is on the stage."""
    is_on_stage, may_go_on = Event(), Event()

    def watch(link, method, arguments):
        if not may_go_on.is_set() and is_at_bens_second_view(server):
            is_on_stage.set()
            may_go_on.wait(30)
            hang_up(link)

    server.before_reply = watch
    orbit = [CAPTURE, "orbit", "--asset", "ada", "--asset", "ben", "--manifest", MANIFEST, "--sim", server.url]
    orbit += ["--azimuths", "0,100,230", "--distances", "5,9", "--hfov", "60", "--out", out]
    # A shell starts background jobs with Ctrl-C ignored, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(orbit, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, previous)
        assert is_on_stage.wait(60)
        how(process)
        may_go_on.set()
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode


def test_ctrl_c_sends_everyone_home_and_keeps_the_views(serve, tmp_path):
    server = serve(mode="multirotor")
    interrupted_orbit(server, tmp_path / "out", lambda process: process.send_signal(signal.SIGINT))
    assert server.poses() == server.homes
    assert not server.service.vehicle.paused
    assert_true_to_life(crops_in(tmp_path / "out"), 7)


def test_after_a_kill_the_next_run_sends_everyone_home_whatever_its_folder(serve, tmp_path):
    server, notes = serve(), []
    interrupted_orbit(server, tmp_path / "out", subprocess.Popen.kill)
    assert server.poses() != server.homes
    capture(server, tmp_path / "other", "cleo", notes=notes)
    assert server.poses() == server.homes
    assert notes == ["Put back 3 of the actors, whom an earlier run had left out of place."]
    assert capture(server, tmp_path / "out", ["ada", "ben"]).already_there >= 5
    assert_true_to_life(crops_in(tmp_path / "out"), 12)


def test_homes_from_before_the_level_was_edited_are_not_restored(serve, tmp_path):
    server = serve()
    interrupted_orbit(server, tmp_path / "out", subprocess.Popen.kill)
    server.restart()
    ben = server.service.level.actors[BEN]
    ben.pose = ben.pose._replace(position=Vector3r(7, 7, 0))
    edited = server.poses()
    with connect_unreal(server.url):
        assert server.poses() == edited


def test_a_simulator_that_hangs_for_good_ends_the_run(serve, tmp_path):
    server = serve()

    def hang(link, method, arguments):
        if method == "simGetImages" and server.camera_distance_m() > 8.5 and server.count("simSetObjectPose"):
            hang_up(link)

    server.before_reply = hang
    with pytest.raises(SimulatorError, match="Lost airsim://"):
        capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"), 1)
    assert server.poses() == server.homes


@pytest.mark.parametrize(
    ("behave", "message"),
    [
        (lambda link: link.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "does not speak AirSim's protocol"),
        (lambda link: time.sleep(2 * TIMEOUT_S), "did not answer getServerVersion within 0.25 s"),
    ],
)
def test_a_port_that_is_not_airsims(serve, tmp_path, behave, message):
    server = serve()
    server.before_reply = lambda link, method, arguments: behave(link)
    with pytest.raises(SimulatorError, match=message):
        capture(server, tmp_path / "out", timeout_s=TIMEOUT_S)


def test_nobody_listening(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"airsim://127.0.0.1:{reserved.getsockname()[1]}"
        done = subprocess.run(
            [CAPTURE, "orbit", "--asset", "ada", "--sim", url, "--out", tmp_path / "out"],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Cannot reach {url}")
    assert not (tmp_path / "out").exists()
