"""Client and server share code, so each convention is also pinned to literal values."""

import math

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import GridPlan
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose, View, orbit_pose
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Spot
from airsim_capture.simulators.airsim.actors import component_keys, possible_people
from airsim_capture.simulators.airsim.dialects import AIRSIM, COLOSSEUM, COSYS, DIALECTS
from airsim_capture.simulators.airsim.ned import actor_pose, compose, inverse, pose_from_wire, pose_to_wire, spot_of
from airsim_capture.simulators.airsim.structs import Quaternionr, Vector3r, WirePose
from tests.airsim.stand_in import ADA, LENS, capture, crops_in

ROOT_HALF = math.sqrt(0.5)
METAHUMAN = Person(name="ada", height_m=1.8)


def test_thirty_degrees_down_is_a_negative_pitch():
    pose = pose_to_wire(Pose.looking((1, 2, 3), heading_deg=0, pitch_deg=-30))
    assert pose.position == (1, -2, -3)
    assert pose.orientation == pytest.approx((0.9659, 0, -0.2588, 0), abs=1e-4)


def test_positive_yaw_turns_from_x_to_y_and_comes_before_pitch():
    assert pose_to_wire(Pose.looking((0, 0, 0), 90, 0)).orientation == pytest.approx((ROOT_HALF, 0, 0, ROOT_HALF))
    assert pose_to_wire(Pose.looking((0, 0, 0), 90, -30)).orientation == pytest.approx(
        (0.683, 0.183, -0.183, 0.683), abs=1e-3
    )


def test_a_point_east_and_below_is_right_and_low_in_the_picture():
    camera = Camera(Lens(1920, 1080, 90), pose_from_wire(WirePose()))
    north, east, down = 10, 1, 2
    assert camera.project(np.array([[north, -east, -down]])) == pytest.approx(np.array([[960 + 96, 540 + 192]]))


def test_quaternions_put_w_first_in_arrays():
    assert COLOSSEUM.encode(Quaternionr(w_val=4, x_val=1, y_val=2, z_val=3)) == [4, 1, 2, 3]
    assert AIRSIM.encode(Quaternionr(4, 1, 2, 3)) == {"w_val": 4, "x_val": 1, "y_val": 2, "z_val": 3}


def test_a_metahuman_at_zero_yaw_faces_y_so_its_front_is_seen_from_y():
    spot = spot_of(METAHUMAN, WirePose(Vector3r(10, 20, 0.5)), "")
    middle = (*spot.position_m[:2], spot.position_m[2] + 0.9)
    front, right_side = (pose_to_wire(orbit_pose(View(turn, 0, 6, 0), middle, spot.heading_deg)) for turn in (0, 90))
    assert front.position == pytest.approx((10, 26, -0.4))
    assert front.orientation == pytest.approx((ROOT_HALF, 0, 0, -ROOT_HALF))
    assert right_side.position == pytest.approx((4, 20, -0.4))


def test_a_character_has_its_origin_at_its_middle_and_faces_x():
    character = METAHUMAN.model_copy(update={"pivot": "center", "facing_offset_deg": 0})
    assert actor_pose(character, Spot("", (1, 2, 0), 0)) == ((1, -2, -0.9), (1, 0, 0, 0))


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_the_pose_that_is_sent_counts_from_the_vehicles_own_start(serve, tmp_path, dialect):
    server = serve(dialect, player_start=Vector3r(3, 0, -1))
    assert server.homes[ADA] == [-3, 0, 1, 0.7071, 0, 0, -0.7071]
    capture(server, tmp_path / "out", plan=GridPlan(lens=LENS, azimuths_deg=(0,), distances_m=(6,)))
    sent = [arguments[0] for method, arguments in server.calls if method == "simSetVehiclePose"][-2]
    pose = dialect.decode(WirePose, sent)
    # The vehicle started at (-8, 1, -1.5). Ada faces +X, and her middle is 0.84 m above her feet.
    assert pose.position == pytest.approx((-3 + 5.196 + 8, -1, 1 - 0.84 - 3 + 1.5), abs=1e-3)
    assert np.abs(np.dot(pose.orientation, (0, 0.2588, 0, 0.9659))) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("dialect", "first_bytes"), [(AIRSIM, [30, 20, 200]), (COLOSSEUM, [30, 20, 200]), (COSYS, [200, 20, 30])]
)
def test_red_on_the_wire_and_in_the_crop(serve, tmp_path, dialect, first_bytes):
    def paint_red(drawn, scene):
        drawn.image[drawn.instances != 0] = drawn.image[0, 0] = 200, 20, 30

    server = serve(dialect, retouch=paint_red)
    request = ["0", 0, False, False] if dialect is COLOSSEUM else {"camera_name": "0", "compress": False}
    _, (image,) = server.dispatcher.answer("simGetImages", [[request], "", False][: 2 if dialect is COSYS else 3])
    assert image.image_data_uint8[0, 0].tolist() == first_bytes
    capture(server, tmp_path / "out")
    crop = crops_in(tmp_path / "out")[0]
    assert np.unique(crop.image[crop.mask != 0], axis=0).tolist() == [[200, 20, 30]]


def test_component_keys_belong_to_one_actor_only():
    keys = ["BP_Ada_C_1_77", "BP_Ada_C_10_78", "SM_Hat_3_BP_Ada_C_1_80", "Big_BP_Ada_C_1_5", "", "BP_Ada_C_1"]
    assert component_keys("BP_Ada_C_1", keys) == ["BP_Ada_C_1_77", "SM_Hat_3_BP_Ada_C_1_80"]


def test_the_plugins_own_actors_and_common_props_are_not_taken_for_people():
    props = [f"BP_Lamp_C_{number}" for number in range(5)]
    actors = [
        "BP_Sky_Sphere_C_1",
        "BP_PIPCamera_C_0",
        "BP_FlyingPawn_C_0",
        "Floor",
        "BP_Skye_C_UAID_0A1B_77",
        "BP_Ada_2",
    ]
    assert possible_people(actors + props) == ["BP_Skye_C_UAID_0A1B_77", "BP_Ada_2"]


@given(st.tuples(*[st.floats(-500, 500)] * 3), st.floats(0, 360), st.floats(-90, 90))
def test_poses_survive_the_wire_in_32_bits(position, heading_deg, pitch_deg):
    pose, origin = Pose.looking(position, heading_deg, pitch_deg), Vector3r(-8, 1, 0.12)
    packed = msgpack.packb(AIRSIM.encode(pose_to_wire(pose, origin)), use_single_float=True)
    wire = AIRSIM.decode(WirePose, msgpack.unpackb(packed))
    assert pose_from_wire(wire, origin).world_to_camera == pytest.approx(pose.world_to_camera, abs=1e-3)
    assert compose(inverse(wire), wire).position == pytest.approx((0, 0, 0), abs=1e-6)
