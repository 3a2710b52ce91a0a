"""What the plugins' own source does, in levels that hold more than people. Each test names the C++ it follows."""

import math
from dataclasses import replace
from threading import Event, Semaphore

import cv2
import numpy as np
import pytest

from airsim_capture import BoxSource, GridPlan, SimulatorError, connect_unreal
from airsim_capture.control.doctor import diagnose
from airsim_capture.serving.dispatch import CallError, WouldCrashError
from airsim_capture.serving.level import Actor
from airsim_capture.simulators.airsim.client import AirSimClient
from airsim_capture.simulators.airsim.connection import SocketConnection
from airsim_capture.simulators.airsim.dialects import AIRSIM, COSYS
from airsim_capture.simulators.airsim.ned import shifted
from airsim_capture.simulators.airsim.rigs import FlyingDrone
from airsim_capture.simulators.airsim.structs import KinematicsState, Vector3r, WirePose, YawMode
from tests.airsim.stand_in import ADA, BEN, CAST, LENS, assert_true_to_life, capture, crops_in, embedded

ONE_VIEW = GridPlan(lens=LENS, azimuths_deg=(0,), distances_m=(5,))
SKY = "BP_GoodSky_C_UAID_E04F43E60CC9A9FC00_1577361262"


def moved(server):
    return {arguments[0] for method, arguments in server.calls if method == "simSetObjectPose"}


def airborne(server):
    vehicle = server.service.vehicle
    vehicle.controlled = vehicle.armed = True
    return vehicle


def test_a_served_drone_ignores_a_goal_within_its_lookahead(serve):
    """MultirotorApiBase::moveOnPath and getAutoLookahead."""
    vehicle = airborne(serve(mode="multirotor"))

    def step_m(length_m, speed, lookahead):
        start = vehicle.pawn.pose.position
        vehicle.moveToPosition(*shifted(start, Vector3r(length_m)), speed, 60, 0, YawMode(), lookahead, 1)
        return round(math.dist(start, vehicle.pawn.pose.position), 1)

    assert [step_m(0.7, 0.5, -1), step_m(0.8, 0.5, -1), step_m(2.9, 5, -1), step_m(0.7, 0.5, 0.5)] == [0, 0.8, 0, 0.7]
    with pytest.raises(CallError, match="distance accuracy"):
        step_m(5, 1, 0.4)


def test_a_drone_that_is_just_short_of_its_goal_flies_on(serve):
    server = serve(mode="multirotor")
    connection = SocketConnection(server.address, 5)
    drone = FlyingDrone(AirSimClient(connection, AIRSIM, "SimpleFlight"))
    drone.prepare()
    pose = next(iter(ONE_VIEW.shots(CAST[0], embedded()))).camera.pose
    drone.move(pose)
    pawn = server.service.pawn
    goal = pawn.pose.position
    pawn.pose = WirePose(shifted(goal, Vector3r(0, 0.68, 0)))
    drone.move(pose)
    connection.close()
    assert math.dist(pawn.pose.position, goal) < 0.2


def test_masks_are_learned_from_a_drone_that_stops_to_one_side(serve, tmp_path):
    server = serve(mode="multirotor")
    pawn = server.service.pawn

    def veer(original, *given):
        has_arrived = original(*given)
        north, east, _ = shifted(Vector3r(*given[:3]), pawn.origin)
        pawn.pose = WirePose(shifted(Vector3r(*given[:3]), Vector3r(-east, north), 0.58 / math.hypot(north, east)))
        return has_arrived

    server.patch("moveToPosition", veer)
    capture(server, tmp_path / "out", fly=True, plan=ONE_VIEW)
    assert [crop.box_source for crop in crops_in(tmp_path / "out")] == [BoxSource.MASK]


def test_the_cine_cameras_depth_of_field_is_turned_off(serve, tmp_path):
    """APIPCamera::copyCameraSettingsToSceneCapture."""
    commands = []

    def defocus(drawn, scene):
        return None if "r.DepthOfFieldQuality 0" in commands else replace(drawn, image=cv2.blur(drawn.image, (3, 3)))

    server = serve(retouch=defocus)
    server.patch("simRunConsoleCommand", lambda original, command: commands.append(command) or original(command))
    capture(server, tmp_path / "out")
    assert_true_to_life(crops_in(tmp_path / "out"))


def test_people_get_home_from_a_minimised_unreal(serve, tmp_path):
    """RenderRequest::getScreenshot waits without limit, on one of the five threads of startApiServer."""
    server, threads, is_over = serve(), Semaphore(5), Event()

    def occupy(link, method, arguments):
        with threads:
            if method == "simGetImages" and server.camera_distance_m() > 8.5 and moved(server):
                is_over.wait()

    capture(server, tmp_path / "warm", plan=ONE_VIEW)
    server.calls.clear()
    server.before_reply = occupy
    try:
        with pytest.raises(SimulatorError, match="not minimised"):
            capture(server, tmp_path / "out", timeout_s=0.4)
        assert server.poses() == server.homes
    finally:
        is_over.set()


def test_far_actors_are_not_visited_nor_asked_about_once_they_may_be_unloaded(serve, tmp_path):
    """ASimModeBase::scene_object_map holds raw pointers from the start of Play."""
    server, reaches_m = serve(), []
    pawn = server.service.pawn
    server.service.level.add(Actor("BP_Kiosk_C_1", WirePose(Vector3r(250, 0, 0))))
    server.before_reply = lambda link, method, arguments: reaches_m.append(np.hypot(*pawn.pose.position[:2]))

    def locate(original, name):
        if name == "BP_Kiosk_C_1" and max(reaches_m) > 1:
            raise WouldCrashError("the actor has been unloaded")
        return original(name)

    server.patch("simGetObjectPose", locate)
    assert capture(server, tmp_path / "out", plan=ONE_VIEW).captured == 1
    assert max(reaches_m) < 30


@pytest.mark.parametrize("dialect", [AIRSIM, COSYS], ids=["airsim", "cosys"])
def test_scenery_whose_origin_is_where_someone_stands_is_left_alone(serve, tmp_path, dialect):
    server = serve(dialect, people=CAST[:2])
    server.service.level.add(Actor(SKY, WirePose()), meshes=1)
    for asset in ("ada", "ben"):
        capture(server, tmp_path / asset, asset, manifest=None, plan=ONE_VIEW)
        assert moved(server) == {ADA, BEN}
        server.calls.clear()


def test_the_doctor_drafts_neither_a_statue_nor_the_sky(serve, tmp_path):
    server = serve(people=CAST[:2])
    server.service.level.add(Actor(SKY, WirePose()), meshes=1)
    server.patch("simSetObjectPose", lambda original, name, *rest: name != BEN and original(name, *rest))
    before = server.poses()
    with connect_unreal(server.url) as unreal:
        diagnosis = diagnose(unreal, [], [], tmp_path)
    assert [person.actor for person in diagnosis.draft] == [ADA]
    assert [(check.name, BEN in check.found) for check in diagnosis.checks if check.status != "ok"] == [
        ("scenery", True)
    ]
    assert server.poses() == before


def test_cosys_counts_from_the_drones_middle(serve):
    """NedTransform's constructor."""
    heights = [
        serve(dialect, "multirotor").service.vehicle.simGetVehiclePose().position[2] for dialect in (AIRSIM, COSYS)
    ]
    assert heights == [-0.12, 0]


def test_kinematics_do_not_move_a_bare_camera_and_first_ids_are_hashes(serve):
    """PawnSimApi::setKinematics and UAirBlueprintLib::InitializeObjectStencilID."""
    service = serve().service
    service.vehicle.simSetKinematics(KinematicsState(Vector3r(5, 0, 0)), True)
    assert service.vehicle.simGetVehiclePose() == WirePose()
    assert service.level.actors[ADA].mesh_ids == {ADA: 96}
