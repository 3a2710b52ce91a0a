import json
import shutil

import numpy as np
import pytest

import reid
from airsim_capture import ATTRIBUTE_NAMES, InputError
from reid.models.interface import Model
from reid.search.acceptance import fit_acceptance, load_acceptance
from reid.search.calibration import load_calibration
from reid.search.fields import COLUMNS
from reid.search.fitting import fit_to_predictions
from tests.reid.painted import write_hdf5

HEIGHTS_PX, NOISE = [10.0, 100.0], [1.0, 0.5]


class Predictor(Model):
    name = fingerprint = "stand-in"
    learned_attributes = frozenset(ATTRIBUTE_NAMES)

    def predict(self, images):
        raise NotImplementedError


def noisy_views(people, seed):
    """Attributes (heights, N, 26) of 8 views each. Small crops are noisier, as are the first nine attributes."""
    random = np.random.default_rng(seed)
    persons = np.repeat(np.arange(people), 8)
    odds = random.normal(size=(people, 26))[persons]
    spread = np.where(np.arange(26) < 9, 3.0, 1.0)
    views = np.stack([odds + noise * spread * random.normal(size=odds.shape) for noise in NOISE])
    odds = np.exp(views)
    shares = [odds[..., it] / (1 + odds[..., it].sum(axis=2, keepdims=True)) for it in COLUMNS.values()]
    return np.concatenate(shares, axis=2).astype(np.float32), persons


def fit(attributes, persons, model=None):
    return fit_to_predictions(
        model or Predictor(), attributes, HEIGHTS_PX, persons.astype(str), np.arange(len(persons))
    )


def passing(calibration, query, query_px, gallery, gallery_px, keep):
    probes = calibration.probes(query, np.full(len(query), query_px), keep)
    return probes @ calibration.keys(gallery, np.full(len(gallery), gallery_px)).T >= 0


@pytest.fixture(scope="module")
def fitted():
    return fit(*noisy_views(60, 0))


@pytest.mark.parametrize("keep", [0.8, 0.9, 0.98])
@pytest.mark.parametrize(("query", "gallery"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_strangers_keep_the_promised_share_at_every_pair_of_heights(fitted, keep, query, gallery):
    attributes, persons = noisy_views(150, 1)
    kept = passing(fitted, attributes[query], HEIGHTS_PX[query], attributes[gallery], HEIGHTS_PX[gallery], keep)
    same = persons[:, None] == persons
    assert keep - 0.02 <= kept[same & ~np.eye(len(persons), dtype=bool)].mean() <= keep + 0.05
    assert kept[~same].mean() < {0: 0.7, 1: 0.4, 2: 0.1}[query + gallery]


def test_the_filter_loosens_as_crops_shrink_and_is_off_where_it_was_never_fitted(fitted):
    (_, attributes), _ = noisy_views(30, 2)
    shares = [passing(fitted, attributes, px, attributes, 100, 0.98).mean() for px in (400, 100, 30, 10, 7, 5, 1)]
    assert shares[0] == shares[1] < shares[2] < shares[3] < shares[4] < shares[5] == shares[6] == 1
    assert passing(fitted, attributes, 100, attributes, 4, 0.98).all()
    assert passing(fitted, attributes, 100, attributes, 100, 1).all()


def test_untaught_attributes_count_for_nothing():
    attributes, persons = noisy_views(20, 3)
    model = Predictor()
    model.learned_attributes = frozenset(ATTRIBUTE_NAMES[9:])
    calibration, scrambled = fit(attributes, persons, model), attributes[1].copy()
    scrambled[:, :9] = np.random.default_rng(0).random((len(persons), 9))
    heights = np.full(len(persons), 50)
    assert calibration.keys(scrambled, heights) == pytest.approx(calibration.keys(attributes[1], heights))


def test_a_model_that_says_the_same_of_everyone_removes_nobody():
    attributes = np.full((2, 8, 26), 0.5, np.float32)
    assert passing(fit(attributes, np.arange(8) // 4), attributes[0], 50, attributes[0], 50, 0.98).all()


@pytest.mark.parametrize("keep", [98, 0.5, -1, float("nan")])
def test_a_share_out_of_range_is_refused(fitted, keep):
    with pytest.raises(InputError, match=r"from 0\.8 to 1"):
        fitted.thresholds(keep)


def test_training_fits_on_its_validation_people_and_calibrate_repeats_that(model, views, reid_command, tmp_path):
    loaded = reid.load_model(model)
    stored = load_calibration(loaded)
    assert stored.uids == loaded.card.training.validation_uids

    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "model.calibration.json").unlink()
    assert load_calibration(reid.load_model(copy)) is None
    assert reid_command("calibrate", views, "--model", copy, "--json").json["people"] == len(stored.uids)
    assert load_calibration(reid.load_model(copy / "model.safetensors")) == stored
    assert reid.load_model(copy).fingerprint == loaded.fingerprint


def test_people_it_was_fitted_on_are_never_tested_on(model, market, orbit, reid_command, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    assert not reid_command("calibrate", market, "--model", copy).failure
    assert load_calibration(reid.load_model(copy)).uids == [f"market1501/{it:04d}" for it in range(1, 25)]

    assert not reid_command("calibrate", orbit, "--model", copy, "--people", 30).failure
    results = reid_command("filter", orbit, "--model", copy, "--out", tmp_path / "report", "--json").json
    assert (results["identities"], results["seen_people_left_out"]) == (6, 30)


def test_people_it_was_trained_on_are_refused(model, reid_command, tmp_path):
    trained = [int(uid.split("/")[1]) for uid in reid.load_model(model).card.training.trained_uids[:4]]
    answer = reid_command("calibrate", write_hdf5(tmp_path / "seen.h5", trained), "--model", model)
    assert "was not trained on; there are 0" in answer.failure


def test_a_stale_damaged_or_newer_file_is_never_used(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    file, loaded = copy / "model.calibration.json", reid.load_model(copy)
    fields = json.loads(file.read_text())
    file.write_text(json.dumps(fields | {"model_identity": "other"}))
    assert load_calibration(loaded) is None
    for text, message in (
        (json.dumps(fields)[:-9], "reid calibrate"),
        (json.dumps(fields | {"centres": [[0.0]]}), "do not fit"),
        (json.dumps(fields | {"format_version": 99}), "Upgrade"),
    ):
        file.write_text(text)
        with pytest.raises(InputError, match=message):
            load_calibration(loaded)


def looks_of_strangers(people, seed):
    """Embeddings (heights, N, 32) of 6 views each. Small crops all look somewhat alike."""
    random = np.random.default_rng(seed)
    persons = np.repeat(np.arange(people), 6)
    own = random.normal(size=(people, 32))[persons]
    views = np.stack([own + blur + 0.5 * random.normal(size=own.shape) for blur in (0.8, 0)])
    return (views / np.linalg.norm(views, axis=2, keepdims=True)).astype(np.float32), persons.astype(str)


@pytest.mark.parametrize("crops_each", [1, 6])
@pytest.mark.parametrize("people", [10, 100])
@pytest.mark.parametrize(("query", "gallery"), [(0, 0), (0, 1), (1, 1)])
def test_strangers_are_accepted_near_but_under_the_stated_rate_in_any_gallery(people, crops_each, query, gallery):
    embeddings, uids = looks_of_strangers(60, 0)
    acceptance = fit_acceptance(Predictor(), embeddings, HEIGHTS_PX, uids)
    (known, persons), (strangers, _) = looks_of_strangers(people, 1), looks_of_strangers(400, 2)
    known, persons = known[:, :: 6 // crops_each], persons[:: 6 // crops_each]
    thresholds = acceptance.thresholds(0.1, persons.tolist(), [HEIGHTS_PX[gallery]] * len(persons))
    best = (strangers[query] @ known[gallery].T).max(axis=1)
    assert 0.015 < (best >= thresholds.at([HEIGHTS_PX[query]])).mean() <= 0.12
    assert thresholds.at([HEIGHTS_PX[0] - 1]) > 1


def test_further_crops_count_for_as_much_as_they_differ():
    embeddings, uids = looks_of_strangers(60, 0)
    copies, unrelated = embeddings[:, ::6].repeat(6, axis=1), looks_of_strangers(360, 1)[0][:, ::6]
    powers = [fit_acceptance(Predictor(), it, HEIGHTS_PX, uids).crop_power for it in (copies, embeddings, unrelated)]
    assert powers == pytest.approx([0, 0.65, 1], abs=0.15)


def test_a_model_that_went_on_from_another_is_calibrated_on_its_validation_people(model, views, reid_command, tmp_path):
    assert not reid_command("train", views, "--init", model, "--epochs", 0.2, "--out", tmp_path).failure
    validation_uids = reid.load_model(tmp_path).card.training.validation_uids
    assert reid_command("calibrate", views, "--model", tmp_path, "--json").json["people"] == len(validation_uids)


def test_the_threshold_is_fitted_on_validation_people_and_copied_into_an_index(model, views, reid_command, tmp_path):
    loaded = reid.load_model(model)
    stored = load_acceptance(loaded)
    assert stored.uids == loaded.card.training.validation_uids

    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "model.acceptance.json").unlink()
    assert not reid_command("calibrate", views, "--model", copy).failure
    with reid.write_index(tmp_path / "index", reid.load_model(copy)):
        assert reid.open_index(tmp_path / "index").header.acceptance == stored
