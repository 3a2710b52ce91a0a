import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture.geometry.axes import flip_ned, rotation_from_ned, rotation_to_ned
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose, View, measure_view, orbit_pose

MIDDLE = (0.0, 0.0, 1.0)
angles = st.floats(0, 359.9)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(-20, 40)] * 2, *[st.integers(0, 40)] * 2)


def camera_at(azimuth, elevation, distance, heading=0.0):
    return Camera(Lens(), orbit_pose(View(azimuth, elevation, distance, 0), MIDDLE, heading))


@pytest.mark.parametrize(
    ("azimuth", "position"), [(0, (10, 0, 1)), (90, (0, -10, 1)), (180, (-10, 0, 1)), (270, (0, 10, 1))]
)
def test_azimuth_starts_at_the_front_and_grows_clockwise(azimuth, position):
    assert camera_at(azimuth, 0, 10).pose.position_m == pytest.approx(position, abs=1e-9)


def test_level_view_worked_on_paper():
    # f = 960 px, so at 10 m one metre is 96 px. Seen from the front, their left hand (+y) is on the right.
    pixels = camera_at(0, 0, 10).project(np.array([[0, 0, 2], [0, 0, 0], [0, 1, 1], [5, 0, 2]]))
    assert pixels == pytest.approx(np.array([[960, 444], [960, 636], [1056, 540], [960, 348]]))


def test_raised_view_worked_on_paper():
    # From 30 degrees at 6 m the crown is 5.5 m deep and 0.866 m up; the feet are 6.5 m deep and as far down.
    camera = camera_at(0, 30, 6)
    assert camera.pose.position_m == pytest.approx((5.19615, 0, 4), abs=1e-5)
    assert camera.project(np.array([[0, 0, 2], [0, 0, 0]]))[:, 1] == pytest.approx([388.84, 667.90], abs=0.01)


@pytest.mark.parametrize(("azimuth", "nose"), [(0, (960, 636)), (90, (1056, 540))])
def test_overhead_the_azimuth_sets_the_roll(azimuth, nose):
    assert camera_at(azimuth, 90, 10).project(np.array([[1, 0, 1]]))[0] == pytest.approx(nose)


def test_diagonal_field_of_view_worked_on_paper():
    # A 4:3 frame has a diagonal of 5, so tan(h/2) = 0.8 tan(45 degrees).
    lens = Lens.from_diagonal(4000, 3000, 90)
    assert (lens.hfov_deg, lens.focal_px) == pytest.approx((77.3196, 2500))


def test_airsim_axes():
    assert flip_ned((1, 2, 3)) == (1, -2, -3)
    assert rotation_to_ned(Pose.looking((0, 0, 0), 0, -30).rotation) == pytest.approx((0.9659, 0, -0.2588, 0), abs=1e-4)
    assert rotation_to_ned(Pose.looking((0, 0, 0), 90, 0).rotation) == pytest.approx((0.7071, 0, 0, 0.7071), abs=1e-4)


def test_points_behind_the_camera_have_no_box():
    assert camera_at(0, 0, 10).box_around(np.array([[11, 0, 1], [12, 1, 2]])).area == 0


@given(angles, st.floats(-89, 89) | st.just(90), st.floats(1, 2000), angles)
def test_a_pose_measures_as_the_view_that_made_it(azimuth, elevation, distance, heading):
    camera = camera_at(azimuth, elevation, distance, heading)
    view = measure_view(camera.pose, MIDDLE, heading, 2.0)
    assert (view.azimuth_deg - azimuth + 180) % 360 == pytest.approx(180, abs=1e-4)
    assert view[1:] == pytest.approx((elevation, distance, 1 + distance * math.sin(math.radians(elevation))), abs=1e-6)
    assert camera.project(np.array([MIDDLE]))[0] == pytest.approx((960, 540))
    assert np.linalg.det(camera.pose.rotation) == pytest.approx(1)


@given(angles, st.floats(-90, 90), st.tuples(*[st.floats(-1, 1)] * 3))
def test_stored_matrices_project_as_the_camera_does(azimuth, elevation, point):
    camera = camera_at(azimuth, elevation, 8)
    x, y, depth = camera.lens.intrinsics @ (camera.pose.world_to_camera @ [*point, 1])[:3]
    assert (x / depth, y / depth) == pytest.approx(camera.project(np.array([point]))[0])
    assert rotation_from_ned(rotation_to_ned(camera.pose.rotation)) == pytest.approx(camera.pose.rotation, abs=1e-9)


@given(boxes, boxes)
def test_slices_select_the_overlap(box, window):
    mask = np.zeros((window.height, window.width), np.uint8)
    mask[box.slices(window)] = 1
    overlap = box.clipped(window)
    assert mask.sum() == overlap.area
    if overlap.area:
        assert Box.of_mask(mask).shifted(window.left, window.top) == overlap
