"""Labels are true to what is drawn."""

import colorsys
from itertools import combinations

import numpy as np
import pytest

from airsim_capture.people.attributes import ATTRIBUTE_NAMES, FIELD_VALUES, LOWER_COLORS, MEANINGS, UPPER_COLORS
from airsim_capture.people.casts import drawable_attributes, random_person
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Stance
from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator
from airsim_capture.simulators.protocol import Part
from tests.embedded.portraits import camera_on, portrait, someone, standing

NAMES = ["sam", "kim", "lee"]
SIDES = (20, 110, 200, 290)


def all_round(simulator, person):
    return [portrait(simulator, standing(person), azimuth) for azimuth in SIDES]


def pixels_of(simulator, person, part):
    return np.concatenate([drawn.image[drawn.parts == part] for drawn in all_round(simulator, person)])


def changed_pixels(first, second):
    return sum(
        np.count_nonzero((np.abs(a.image - b.image.astype(int)).max(axis=2) > 12) & (a.instances + b.instances > 0))
        for a, b in zip(first, second, strict=True)
    )


def names_for(rgb):
    """Every name that one might give a colour."""
    hue, saturation, value = colorsys.rgb_to_hsv(*rgb / 255)
    hue, dull = hue * 360, saturation < 0.16
    fits = {
        "black": value < 0.2,
        "white": dull and value > 0.62,
        "gray": dull and 0.22 < value < 0.68,
        "red": not dull and not 12 < hue < 340 and saturation > 0.5,
        "pink": not dull and hue > 325 and saturation < 0.55 and value > 0.5,
        "brown": not dull and 15 < hue < 45 and value < 0.65,
        "yellow": not dull and 40 < hue < 62 and value > 0.55,
        "green": not dull and 75 < hue < 172,
        "blue": not dull and 190 < hue < 235,
        "purple": not dull and 250 < hue < 305,
    }
    return {name for name, fit in fits.items() if fit}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("attribute", ATTRIBUTE_NAMES)
def test_each_attribute_changes_what_is_drawn(simulator, attribute, name):
    field, value = MEANINGS[attribute]
    present, absent = someone(name, **{field: value}), someone(name, **{field: FIELD_VALUES[field][-1]})
    assert np.subtract(present.attributes.vector(), absent.attributes.vector()).nonzero()[0].tolist() == [
        ATTRIBUTE_NAMES.index(attribute)
    ]
    assert changed_pixels(all_round(simulator, present), all_round(simulator, absent)) > 250


@pytest.mark.parametrize(
    ("field", "part", "label"),
    [("upper_color", Part.UPPER, label) for label in UPPER_COLORS]
    + [("lower_color", Part.LOWER, label) for label in LOWER_COLORS],
)
def test_a_garment_has_the_colour_of_its_label(simulator, field, part, label):
    named = [
        label in names_for(np.median(pixels_of(simulator, someone(f"person {number}", **{field: label}), part), axis=0))
        for number in range(10)
    ]
    assert sum(named) >= 9  # A bold check can pull the median away.


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("field", ["sleeves", "lower_length"])
def test_short_clothes_show_more_skin(simulator, name, field):
    short, long = (len(pixels_of(simulator, someone(name, **{field: cut}), Part.SKIN)) for cut in ("short", "long"))
    assert short > long + 150


@pytest.mark.parametrize("name", NAMES)
def test_long_hair_hangs_lower(simulator, name):
    behind = (portrait(simulator, standing(someone(name, hair=hair)), 180) for hair in ("long", "short"))
    long, short = (np.nonzero(drawn.parts == Part.HAIR)[0].max() for drawn in behind)
    assert long > short + 10


@pytest.mark.parametrize("index", range(25))
def test_hats_and_bags_are_drawn_exactly_when_labelled(simulator, index):
    person = random_person(3, index, boost_rare=1)
    seen = {part for drawn in all_round(simulator, person) for part in np.unique(drawn.parts)}
    for part in (Part.HAT, Part.BACKPACK, Part.BAG, Part.HANDBAG):
        assert (part in seen) == getattr(person.attributes, part.name.lower())


@pytest.mark.parametrize("lower_type", ["pants", "dress"])
@pytest.mark.parametrize("number", range(12))
def test_no_skin_shows_through_long_clothes(simulator, number, lower_type):
    person = someone(f"person {number}", 1.7, lower_type=lower_type, gender=("male", "female")[number % 2])
    placed = standing(person, stance=Stance("walk", number / 12))
    for azimuth in SIDES:
        drawn = portrait(simulator, placed, azimuth, 0)
        rows = np.nonzero(drawn.parts == Part.SKIN)[0] + drawn.window.top + 0.5
        eye_m = camera_on(placed, azimuth, 0).pose.position_m[2]
        heights_m = eye_m - (rows - 540) / 960 * drawn.depth_m[drawn.parts == Part.SKIN]
        # Below the hands and above the hem; above the hands and below the neckline.
        assert not np.any((heights_m > 0.46) & (heights_m < 0.66) | (heights_m > 1.02) & (heights_m < 1.3))


def test_people_with_equal_attributes_look_different(simulator):
    twins = [all_round(simulator, someone(f"twin {n}", upper_color="black", lower_color="blue")) for n in range(8)]
    assert min(changed_pixels(*pair) for pair in combinations(twins, 2)) > 5000


def test_a_look_depends_only_on_the_person(simulator):
    other = EmbeddedSimulator()
    all_round(other, someone("someone else"))
    for first, second in zip(all_round(simulator, someone()), all_round(other, someone()), strict=True):
        assert np.array_equal(first.image, second.image)


def test_unknown_attributes_are_filled_in_from_the_seed(simulator):
    unknown = Person(name="stranger")
    filled = Person(name="stranger", attributes=drawable_attributes(unknown))
    assert changed_pixels(all_round(simulator, unknown), all_round(simulator, filled)) == 0
