"""Pixels worked out on paper. The default lens has a focal length of 960 px, and its centre at (960, 540)."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import Pose
from airsim_capture.people.casts import random_person
from airsim_capture.scenes.scene import Light, Scene, Stance
from airsim_capture.simulators.protocol import Part
from tests.embedded.portraits import EVERY_LAYER, camera_on, portrait, someone, standing

FRAME = Lens().frame


def look(simulator, people, position, heading_deg, pitch_deg, light=None):
    camera = Camera(Lens(), Pose.looking(position, heading_deg, pitch_deg))
    return simulator.render(Scene(tuple(people), light or Light()), camera, FRAME, EVERY_LAYER)


def height_of(simulator, placed):
    """The least and greatest height of a person's pixels, through a lens so long that a pixel is 2 mm."""
    camera = Camera(Lens(800, 1600, 2 * np.degrees(np.arctan(0.8 / 200))), Pose.looking((200, 0, 1.5), 180, 0))
    drawn = simulator.render(Scene((placed,)), camera, camera.lens.frame, EVERY_LAYER)
    box = Box.of_mask(drawn.instances)
    return 1.5 + (800 - box.bottom) * 0.002, 1.5 + (800 - box.top) * 0.002


def test_a_level_camera_puts_crown_and_soles_where_similar_triangles_do(simulator):
    # From 12 m at a height of 0.9 m, a metre is 80 px: soles at 540 + 72, and a 1.8 m crown at 540 - 72.
    box = Box.of_mask(look(simulator, [standing(someone())], (12, 0, 0.9), 180, 0).instances)
    assert 466 <= box.top <= 468  # Hair adds up to 2 px.
    assert 612 <= box.bottom <= 614  # Toes are a little nearer.
    assert (box.left + box.right) / 2 == pytest.approx(960, abs=1.5)


def test_left_is_left(simulator):
    # Looking along +x, +y is to the left: 3 m at 12 m is 240 px.
    drawn = look(simulator, [standing(someone(), 2, 3), standing(someone("kim"), 2, -1.5)], (-10, 0, 0.9), 0, 0)
    assert drawn.instances[520, 720] == 1
    assert drawn.instances[520, 1080] == 2
    assert drawn.instances[520, 1200] == 0
    assert drawn.depth_m[520, 720] == pytest.approx(11.88, abs=0.06)  # A back is about 12 cm from the middle.


def test_the_ground_and_the_sky_have_their_depths(simulator):
    # Row r's centre looks down by (r + 0.5 - 540) / 960, and meets the ground 1.5 m below at 1440 / (r - 539.5).
    depth_m = look(simulator, [], (0, 5, 1.5), 0, 0).depth_m
    assert depth_m[779, 100] == pytest.approx(1440 / 239.5, rel=1e-4)
    assert depth_m[1019, 1500] == pytest.approx(1440 / 479.5, rel=1e-4)
    assert depth_m[0, 960] == np.inf


def test_from_overhead_a_road_lies_where_the_map_says(simulator):
    # From 9.6 m a metre is 100 px. The kerb of the road along y = 28 ends at y = 24.5, which is 50 px to the right.
    drawn = look(simulator, [], (0, 25, 9.6), 0, -90)
    brightness = drawn.image[500:580].mean(axis=(0, 2))
    assert np.argmax(np.diff(brightness[900:1100])) + 901 == 1010
    assert drawn.depth_m[500:580, 900:1100] == pytest.approx(9.6)


def test_a_shadow_falls_away_from_the_sun_by_the_tangent_of_its_elevation(simulator):
    # The sun stands toward +x, which is up in this picture. At 45 degrees the shadow is 1.8 m, or 180 px, long.
    lit, empty = (look(simulator, people, (0, 0, 9.6), 0, -90, Light(0, 45)) for people in ([standing(someone())], []))
    shadow = Box.of_mask(((lit.image[..., 1] < 0.85 * empty.image[..., 1]) & (lit.instances == 0)).astype(np.uint8))
    assert shadow.bottom == pytest.approx(720, abs=8)
    assert shadow.top > 500


@pytest.mark.parametrize(("heading_deg", "side"), [(90, -1), (270, 1)])
def test_headings_turn_clockwise(simulator, heading_deg, side):
    # Heading 90 faces -y, which is the right of a camera that looks along +x. The backpack is then on the left.
    drawn = look(simulator, [standing(someone(backpack=True), heading_deg=heading_deg)], (-6, 0, 1), 0, 0)
    assert side * (np.nonzero(drawn.parts == Part.BACKPACK)[1].mean() - 960) > 15


@pytest.mark.parametrize("stance", [Stance(), Stance("walk", 0.4), Stance("stand", 0.2), Stance("phone", 0.3)])
@pytest.mark.parametrize("height_m", [0.5, 1.55, 1.9, 2.5])
def test_the_crown_stands_at_the_height_in_every_stance(simulator, stance, height_m):
    placed = standing(someone(height_m=height_m), stance=stance)
    posed = simulator.posed(placed)
    assert posed.points[: posed.figure.skull_vertices, 2].max() == pytest.approx(height_m, abs=1e-5)
    soles_m, top_m = height_of(simulator, placed)
    assert soles_m == pytest.approx(0, abs=0.006)
    assert height_m <= top_m <= height_m * 1.02


@settings(max_examples=40)
@given(
    index=st.integers(0, 19),
    stance=st.builds(Stance, st.sampled_from(["walk", "stand", "phone"]), st.floats(0, 1)),
    heading_deg=st.floats(0, 360),
    view=st.tuples(st.floats(0, 360), st.floats(0, 90), st.floats(4, 30)),
)
def test_bounds_hold_the_whole_person_and_little_else(simulator, index, stance, heading_deg, view):
    placed = standing(random_person(5, index, boost_rare=1), 1, -2, heading_deg, stance)
    camera = camera_on(placed, *view)
    bounds = camera.box_around(simulator.bounds(placed))
    drawn = simulator.render(Scene((placed,)), camera, bounds.grown(0.3))
    box = Box.of_mask(drawn.instances).shifted(drawn.window.left, drawn.window.top)
    assert box.clipped(bounds) == box
    assert bounds.area < 3 * box.grown(0, 2).area


def test_layers_agree_with_each_other(simulator):
    drawn = portrait(simulator, standing(someone(hat=True, backpack=True, bag=True, handbag=True)), 140)
    assert np.array_equal(drawn.parts > 0, drawn.instances > 0)
    assert set(np.unique(drawn.parts)) == set(Part)
    assert np.abs(drawn.depth_m[drawn.instances > 0] - 6).max() < 0.6
