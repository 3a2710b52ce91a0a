import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import CameraEffects, EffectsProfile, InputError, apply_effects, load_effects
from airsim_capture.geometry.boxes import Box

GRAY = np.full((64, 32, 3), 100, np.uint8)
NOISY = np.random.default_rng(0).integers(0, 256, (64, 32, 3), np.uint8)


def test_an_empty_profile_changes_nothing():
    assert np.array_equal(apply_effects(NOISY, EffectsProfile().draw("camera", 1)), NOISY)


@pytest.mark.parametrize(
    ("effects", "colour"),
    [
        ({"exposure_stops": 2.2}, (200, 200, 200)),
        ({"warmth": 0.1}, (108, 98, 88)),
        ({"gamma": 2}, (39, 39, 39)),
        ({"black_level": 0.2, "white_level": 0.8}, (111, 111, 111)),
    ],
)
def test_tones_are_those_worked_out_on_paper(effects, colour):
    assert apply_effects(GRAY, CameraEffects(**effects))[5, 5] == pytest.approx(colour, abs=1)


def test_crosstalk_turns_teal_blue_and_leaves_gray():
    colours = np.array([[(0, 120, 110), (90, 90, 90)]], np.uint8)
    assert apply_effects(colours, CameraEffects(crosstalk=0.5)).tolist() == [[[0, 120, 170], [90, 90, 90]]]


@pytest.mark.parametrize("shape", [(64, 32, 3), (700, 900, 3)])
def test_noise_has_its_stated_deviation_and_follows_its_seed(shape):
    gray = np.full(shape, 100, np.uint8)
    first, again, other = (apply_effects(gray, CameraEffects(noise=8, seed=seed)) for seed in (1, 1, 2))
    assert (first.mean(), first.std()) == pytest.approx((100, 8), abs=0.5)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("effects", [{"blur_px": 1}, {"motion_px": 4}, {"jpeg_quality": 5}, {"saturation": 0}])
def test_these_lose_detail(effects):
    assert np.diff(apply_effects(NOISY, CameraEffects(**effects)).astype(int), axis=1).std() < 0.8 * 104


def test_a_camera_keeps_its_settings_as_far_as_drift_allows():
    def spread(drift, cameras):
        profile = EffectsProfile(exposure_stops=(-1, 1), drift=drift)
        return np.ptp([profile.draw(number % cameras, number).exposure_stops for number in range(200)])

    assert (spread(0, 1), spread(0.25, 1), spread(0, 200)) == pytest.approx((0, 0.5, 2), abs=0.06)


def test_a_detectors_box_has_its_own_shape():
    assert CameraEffects(box_aspect=0.4).detected(Box(0, 0, 60, 100)) == Box(10, 0, 50, 100)
    assert CameraEffects(box_moves=(0.1, 0, 0, -0.25)).detected(Box(0, 0, 60, 100)) == Box(-6, 0, 60, 75)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 1000))
def test_any_crop_survives_the_harshest_boxes(height, width, picture):
    harsh = {"box_margin": (-0.15, 0.5), "box_jitter": 0.25, "box_cut_off": 0.5, "box_aspect": (0, 2)}
    image = apply_effects(NOISY[:height, :width], load_effects("security").model_copy(update=harsh).draw(0, picture))
    assert (image.size > 0, image.shape[2], image.dtype) == (True, 3, np.uint8)


@pytest.mark.parametrize(
    ("text", "message"),
    [("blur: 2", "Did you mean 'blur_px'"), ("noise: [0,5, 2]", "lowest, highest"), ("gamma: 0", "line 1: gamma")],
)
def test_a_wrong_profile_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_effects(tmp_path / "mine.yaml")
