"""Windows, threads, occlusion, light and the town."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsim_capture.foundation.errors import SimulatorError
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose
from airsim_capture.people.casts import random_person
from airsim_capture.scenes.scene import Light, PlacedPerson, Scene, Spot
from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator
from tests.embedded.portraits import EVERY_LAYER, camera_on, portrait, someone, standing

GROUP = Scene(tuple(standing(random_person(1, n), n % 3 - 1.0, n - 2.0, 70.0 * n) for n in range(5)))
SMALL = Lens(642, 361)


def layers_of(drawn):
    return drawn.image, drawn.instances, drawn.parts, drawn.depth_m


@settings(max_examples=25)
@given(left=st.integers(0, 600), top=st.integers(0, 340), width=st.integers(1, 700), height=st.integers(1, 400))
def test_a_window_is_exactly_that_part_of_the_frame(simulator, left, top, width, height):
    camera = Camera(SMALL, Pose.looking((5, 1, 2), 170, -8))
    whole = simulator.render(GROUP, camera, SMALL.frame, EVERY_LAYER)
    part = simulator.render(GROUP, camera, Box(left, top, left + width, top + height), EVERY_LAYER)
    for in_whole, in_part in zip(layers_of(whole), layers_of(part), strict=True):
        assert np.array_equal(in_whole[part.window.slices(SMALL.frame)], in_part)


def test_threads_and_order_change_nothing(simulator):
    shots = [
        (Scene((placed,), Light(40 * turn, 35)), camera_on(placed, 50 * turn), Box(860, 360, 1060, 720), EVERY_LAYER)
        for placed, turn in product(GROUP.people, range(7))
    ]
    expected, fresh = [simulator.render(*shot) for shot in shots], EmbeddedSimulator()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda shot: fresh.render(*shot), shots[::-1]))[::-1]
    for first, second in zip(expected, found, strict=True):
        assert all(map(np.array_equal, layers_of(first), layers_of(second)))


def test_people_look_the_same_alone_and_in_company(simulator):
    camera = Camera(SMALL, Pose.looking((5, 1, 2), 170, -8))
    together = simulator.render(GROUP, camera, SMALL.frame)
    for index, placed in enumerate(GROUP.people):
        inside = cv2.erode((together.instances == index + 1).astype(np.uint8), np.ones((3, 3))) > 0
        assert inside.sum() > 100
        alone = simulator.render(Scene((placed,)), camera, SMALL.frame)
        assert np.array_equal(alone.image[inside], together.image[inside])


@pytest.mark.parametrize("elevation_deg", [0, 2, 5, 10, 20, 30, 60, 90])
def test_the_stage_is_clear_from_every_view(simulator, elevation_deg):
    placed = PlacedPerson(someone(), simulator.stage(someone("kim")))
    for azimuth_deg, distance_m in product(range(0, 360, 5), (6, 17, 25, 40, 60, 90, 150, 300)):
        drawn = portrait(simulator, placed, azimuth_deg, elevation_deg, distance_m)
        assert drawn.visible_fractions == (1.0,)


def test_the_background_does_not_depend_on_who_stands_there(simulator):
    camera, window = camera_on(standing(someone()), 45, 5, 60), Box(900, 480, 1020, 600)
    scenes = [Scene(()), Scene((standing(someone(backpack=True)),)), Scene((standing(someone("kim", 1.5)),))]
    empty, *others = (simulator.render(scene, camera, window) for scene in scenes)
    assert not empty.instances.any()
    assert empty.visible_fractions == ()
    for drawn in others:
        changed = Box.of_mask((drawn.image != empty.image).any(axis=2).astype(np.uint8))
        assert changed.area
        assert changed.clipped(Box(25, 40, 95, 80)) == changed  # The person and their shadow.


def test_the_visible_fraction_is_the_share_of_the_outline_left(simulator):
    behind, in_front = standing(someone()), standing(someone("kim"), 2, 0.18)
    camera, window = camera_on(behind), Box(800, 300, 1120, 900)
    alone, both = (simulator.render(Scene(people), camera, window) for people in ((behind,), (behind, in_front)))
    share = np.count_nonzero(both.instances == 1) / np.count_nonzero(alone.instances)
    assert 0.1 < share < 0.8
    assert both.visible_fractions == (pytest.approx(share, abs=0.02), 1.0)


def test_buildings_hide_people_away_from_the_stage(simulator):
    placed = standing(someone(), 50, 0)
    drawn = portrait(simulator, placed, 0, 5, 30)
    assert drawn.visible_fractions == (0.0,)
    assert not drawn.instances.any()


def test_places_are_free_level_ground(simulator):
    lens = Lens(200, 200)
    distances_px = np.hypot(*(np.indices((200, 200)) - 99.5))
    assert len({place.key for place in simulator.places()}) >= 6
    for place in simulator.places():
        # Beside the middle, because a camera aimed at the stage would have things cleared from its way.
        x, y, height_m = place.center_m[0] + 1.5, place.center_m[1], 400.0
        narrow = Lens(lens.width, lens.height, 2 * math.degrees(math.atan(20 / height_m)))
        drawn = simulator.render(
            Scene(()), Camera(narrow, Pose.looking((x, y, height_m), 0, -90)), lens.frame, EVERY_LAYER
        )
        on_place = np.roll(distances_px, 7, axis=0) / 5 < place.radius_m
        assert drawn.depth_m[on_place] == pytest.approx(height_m, abs=0.01)


def test_cloud_removes_the_shadow_and_night_darkens(simulator):
    placed, window = standing(someone()), Box(700, 400, 1220, 760)

    def picture(light, people=(placed,)):
        return simulator.render(Scene(people, light), camera_on(placed, 0, 60), window)

    def shadow_area(light):
        lit, empty = picture(light), picture(light, ())
        return np.count_nonzero((lit.image[..., 1] < 0.82 * empty.image[..., 1]) & (lit.instances == 0))

    assert shadow_area(Light(90, 45, overcast=1)) < shadow_area(Light(90, 45)) / 4
    assert picture(Light(90, -20)).image.mean() < picture(Light(90, 45)).image.mean() / 3


def test_a_distant_view_is_a_filtered_near_one(simulator):
    """Without mip-maps and anti-aliasing, a study of distance would measure shimmer."""
    placed = standing(random_person(1, 1))
    pose = camera_on(placed, 30, 30, 40).pose
    coarse = simulator.render(Scene((placed,)), Camera(Lens(), pose), Box(940, 510, 980, 570)).image
    fine = simulator.render(Scene((placed,)), Camera(Lens(15360, 8640), pose), Box(7520, 4080, 7840, 4560)).image
    assert np.abs(cv2.resize(fine, (40, 60), interpolation=cv2.INTER_AREA) - coarse.astype(int)).mean() < 3


@settings(max_examples=40)
@given(
    position=st.tuples(*[st.floats(-3, 3) | st.floats(-1e5, 1e5)] * 3),
    angles=st.tuples(st.floats(0, 360), st.floats(-90, 90)),
    hfov_deg=st.floats(1, 170),
    light=st.builds(Light, st.floats(0, 360), st.floats(-90, 90), st.floats(0, 1)),
)
def test_any_camera_and_light_give_sound_layers(simulator, position, angles, hfov_deg, light):
    camera = Camera(Lens(97, 61, hfov_deg), Pose.looking(position, *angles))
    drawn = simulator.render(Scene(GROUP.people, light), camera, camera.lens.frame, EVERY_LAYER)
    assert drawn.instances.max() <= 5
    assert (drawn.depth_m > 0).all()
    assert all(0 <= share <= 1 for share in drawn.visible_fractions)


def test_a_window_outside_the_frame_is_empty(simulator):
    drawn = simulator.render(GROUP, camera_on(GROUP.people[0]), Box(2001, 5, 2100, 50), EVERY_LAYER)
    assert drawn.image.size == 0
    assert drawn.visible_fractions == (0.0,) * 5


def test_the_last_of_255_people_is_told_apart_and_more_are_refused(simulator):
    far = [PlacedPerson(someone(), Spot("plaza", (-5.0, 9.0, 0.0), 0.0))] * 254
    near = standing(someone("kim"))
    camera, window = camera_on(near), Box(900, 400, 1020, 700)
    assert set(np.unique(simulator.render(Scene((*far, near)), camera, window).instances)) == {0, 255}
    with pytest.raises(SimulatorError, match="at most 255"):
        simulator.render(Scene((*far, near, near)), camera, window)
