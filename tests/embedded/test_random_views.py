"""Random views as they are drawn: surroundings, users' pictures, effects and boxes."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from airsim_capture import BoxSource, Flag, InputError, encode_png
from airsim_capture.control.roi import take_crop
from airsim_capture.geometry.boxes import Box
from airsim_capture.people.casts import Variety, random_person
from airsim_capture.planning.grid import GridPlan
from airsim_capture.planning.preset import Preset, load_preset
from airsim_capture.planning.random_views import RandomViewsPlan
from airsim_capture.scenes.scene import Backdrop, Light, Scene, Spot, Stance, Thing, ThingKind
from airsim_capture.simulators.protocol import Part
from tests.capture.cardboard import capture
from tests.embedded.portraits import EVERY_LAYER, camera_on, portrait, someone, standing

WINDOW = Box(820, 340, 1100, 760)
SUBJECT = standing(someone())
CAMERA = camera_on(SUBJECT)


def plan_of(base="street", count=4, **changes):
    return RandomViewsPlan(count=count, preset=Preset.model_validate({"extends": base, **changes}))


def crops_of(simulator, plan, people=3, keep=()):
    shots = (shot for index in range(people) for shot in plan.shots(plan.random_person(index), simulator))
    return [take_crop(simulator, shot, keep) for shot in shots]


def drawn(simulator, window=WINDOW, **parts):
    return simulator.render(Scene((SUBJECT,), **parts), CAMERA, window, EVERY_LAYER)


def save_picture(path, colour, size=(40, 60)):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_png(np.full((*size, 3), colour, np.uint8)))
    return str(path)


@pytest.mark.parametrize("base", ["street", "aerial"])
def test_the_town_hides_nobody(simulator, base):
    plan = plan_of(base, 60, obstacles=0, clutter=0, bystanders=None, activities={"cycle": 0}, effects=None)
    assert min(crop.visible_fraction for crop in crops_of(simulator, plan, 2)) > 0.98


def test_obstacles_and_bystanders_cover_a_part_but_rarely_most(simulator):
    plan = plan_of(count=40, obstacles=1, bystanders={"in_front": 0.3, "cast": 3})
    crops = crops_of(simulator, plan, 2)
    assert np.mean([crop.visible_fraction < 0.97 for crop in crops]) > 0.4
    assert np.mean([Flag.HIDDEN in crop.flags for crop in crops]) < 0.08


def test_a_bystander_is_drawn_but_in_no_layer_of_labels(simulator):
    alone, together = drawn(simulator), drawn(simulator, bystanders=(standing(someone("kim", hat=True), 1, 0.25),))
    assert (together.depth_m < 5.5).sum() > 5000
    assert np.array_equal(together.parts > 0, together.instances > 0)
    assert not together.instances[alone.instances == 0].sum() > 20
    assert len(together.visible_fractions) == 1
    assert together.visible_fractions[0] < 0.9


@pytest.mark.parametrize("kind", get_args(ThingKind))
def test_every_thing_stands_where_it_is_put(simulator, kind):
    bare, furnished = (
        drawn(simulator),
        drawn(simulator, things=(Thing(kind, Spot("plaza", (-2.0, 0.6, 0.0), 90.0), 3),)),
    )
    nearer = furnished.depth_m < bare.depth_m - 0.05
    assert nearer.sum() > 200
    assert np.median(furnished.depth_m[nearer]) == pytest.approx(8, abs=1.1)
    assert furnished.visible_fractions == (1.0,)


@pytest.mark.parametrize("phase", [0, 0.25, 0.6])
def test_a_rider_sits_above_the_ground_at_about_their_height(simulator, phase):
    points = simulator.posed(standing(someone(), stance=Stance("cycle", phase, 5))).points
    assert 0.05 < points[:, 2].min() < 0.35
    assert points[:, 2].max() == pytest.approx(1.8, abs=0.1)


def test_haze_takes_more_from_what_is_farther(simulator):
    clear, hazy = (drawn(simulator, light=Light(haze=haze)) for haze in (0, 1))
    near, far = clear.instances > 0, (clear.depth_m > 15) & (clear.depth_m < 40)
    change = np.abs(hazy.image.astype(int) - clear.image).mean(axis=2)
    assert 3 < change[near].mean() < change[far].mean()
    assert np.array_equal(hazy.instances, clear.instances)


def test_folds_change_with_the_pose_unless_switched_off(simulator):
    def textures(variety):
        person = random_person(0, 4, variety=variety)
        return {simulator.posed(standing(person, stance=Stance("walk", 0, n))).texels.tobytes() for n in range(1, 4)}

    assert (len(textures(None)), len(textures(Variety(folds=False)))) == (3, 1)


def test_without_patterns_and_prints_tops_are_plain(simulator):
    def roughness(**switches):
        people = (random_person(2, index, variety=Variety(folds=False, bags=False, **switches)) for index in range(12))
        views = [portrait(simulator, standing(person), 0) for person in people]
        tops = [view.image[view.parts == Part.UPPER].astype(int) for view in views]
        return np.mean([(np.abs(top - np.median(top, axis=0)).max(axis=1) > 60).mean() for top in tops])

    assert roughness(patterns=False, prints=False) < 0.7 * roughness()


def test_a_look_alike_is_nearer_to_their_original_than_a_stranger_is(simulator):
    def colours(person):
        view = portrait(simulator, standing(person), 0, 10, 15)
        return np.array([np.median(view.image[view.parts == part], axis=0) for part in (Part.UPPER, Part.SKIN)])

    people = [random_person(1, index, variety=Variety(look_alikes=0.5)) for index in range(16)]
    by_uid = {person.uid: colours(person) for person in people}
    pairs = np.array([(by_uid[person.uid], by_uid[person.look.like]) for person in people if person.look])
    everyone = np.array(list(by_uid.values()))
    assert 0 < np.abs(pairs[:, 0] - pairs[:, 1]).mean() < 0.5 * np.abs(everyone[:, None] - everyone).mean()


def test_a_garment_picture_is_worn_and_sets_the_label(simulator, tmp_path):
    save_picture(tmp_path / "tops" / "é.PNG", (20, 140, 60))
    save_picture(tmp_path / "legs" / "deep" / "b.png", (230, 110, 20))
    (tmp_path / "mine.yaml").write_text(
        "extends: street\npeople:\n  tops: {folder: tops, share: 1}\n  bottoms: {folder: legs, share: 1}\n"
    )
    plan = RandomViewsPlan(count=1, preset=load_preset(tmp_path / "mine.yaml"))
    for index in range(4):
        person = plan.random_person(index)
        assert (person.attributes.upper_color, person.attributes.lower_color) == ("green", "other")
        assert person.uid != plan_of().random_person(index).uid
        view = portrait(simulator, standing(person), 30)
        for part, colour in ((Part.UPPER, (20, 140, 60)), (Part.LOWER, (230, 110, 20))):
            seen = np.median(view.image[view.parts == part], axis=0)
            assert seen / seen.max() == pytest.approx(np.divide(colour, max(colour)), abs=0.1)


def test_a_backdrop_replaces_the_town_and_leaves_the_person(simulator, tmp_path):
    picture = np.random.default_rng(0).integers(0, 60, (90, 50, 3), np.uint8) + np.uint8([190, 0, 190])
    (tmp_path / "wall.png").write_bytes(encode_png(picture))
    parts = {"focus_m": SUBJECT.middle_m, "backdrop": Backdrop(str(tmp_path / "wall.png"), 0.2, 0.9, 0.5)}
    bare, before, corner = drawn(simulator), drawn(simulator, **parts), Box(900, 400, 990, 500)
    assert np.median(before.image[bare.instances == 0], axis=0) == pytest.approx((220, 30, 220), abs=4)
    assert (before.image == bare.image)[bare.instances > 0].mean() > 0.9
    assert np.abs(drawn(simulator, corner, **parts).image - before.image[corner.slices(WINDOW)].astype(int)).max() <= 4


def test_a_folder_is_not_resumed_on_other_pictures_or_another_look(simulator, tmp_path):
    def plan():
        return RandomViewsPlan(count=2, preset=load_preset(tmp_path / "mine.yaml"))

    save_picture(tmp_path / "walls" / "a.png", (200, 0, 200))
    (tmp_path / "mine.yaml").write_text("extends: aerial\nbackgrounds: {folder: walls, share: 1}\n")
    people = [plan().random_person(index) for index in range(2)]
    assert capture(tmp_path / "out", plan(), people, simulator).captured == 4
    assert capture(tmp_path / "out", plan(), people, simulator).already_there == 4
    with pytest.raises(InputError, match=r"another simulator.*embedded-v2"):
        capture(tmp_path / "out", plan(), people, type("Older", (type(simulator),), {"name": "embedded"})())
    save_picture(tmp_path / "walls" / "b.png", (0, 0, 200))
    with pytest.raises(InputError, match="another --preset"):
        capture(tmp_path / "out", plan(), people, simulator)


def test_effects_and_boxes_change_nothing_else(simulator):
    real, clean = crops_of(simulator, plan_of()), crops_of(simulator, plan_of(effects=None, boxes=None))
    for first, second in zip(real, clean, strict=True):
        assert (first.box_source, second.box_source) == (BoxSource.JITTERED, BoxSource.MASK)
        assert first.box.clipped(first.window) == first.box != second.box
        assert first.box.clipped(second.box).area > 0.35 * second.box.area
        shared = second.window.slices(first.window)
        assert np.array_equal(first.mask[shared], second.mask)
        assert np.abs(first.image[shared] - second.image.astype(int)).mean() > 2


def test_a_kept_frame_holds_the_crop(simulator):
    (crop,) = crops_of(simulator, plan_of(count=1), 1, ("frames",))
    assert np.array_equal(crop.frame[crop.window.slices(crop.camera.lens.frame)], crop.image)


def test_a_grid_is_clean_and_a_control_shows_nobody(simulator):
    for shot in GridPlan(distances_m=(6,)).shots(someone(), simulator):
        assert (shot.effects, shot.scene) == (None, Scene((replace(shot.subject, stance=Stance()),)))
    control = plan_of(bystanders={"behind": 1}).model_copy(update={"control": True})
    assert not any(shot.scene.people + shot.scene.bystanders for shot in control.shots(someone(), simulator))
