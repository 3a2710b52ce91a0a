import csv
import shutil

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import reid
from airsim_capture import InputError, sole_writer
from reid.data.opening import open_data
from reid.training import pace, run
from reid.training.batches import Batches
from reid.training.pool import split_people
from reid.training.recipe import Budget, load_recipe
from reid.training.team import ALONE
from tests.reid.painted import write_hdf5, write_market


def test_training_learns_and_records_itself(model, orbit, reid_command):
    result = reid_command("evaluate", orbit, "--model", model, "--json").json
    assert result["rank1"] > 0.8 > 0.03 > result["chance_rank1"]
    assert result["groups"]["upper_color"]["color_accuracy"] > 0.95
    record = reid.load_model(model).card.training
    assert (len(record.trained_uids), len(record.validation_uids), len(record.seen_uids)) == (37, 3, 40)
    assert record.data[0].name == "views.h5"
    rows = list(csv.DictReader((model / "training.csv").read_text().splitlines()))
    assert float(rows[-1]["loss_attributes"]) < float(rows[0]["loss_attributes"])
    assert rows[-1]["validation_rank1"]
    assert (model / "training.png").read_bytes().startswith(b"\x89PNG")
    assert not (model / "resume.safetensors").exists()


def test_a_stopped_training_resumes_to_the_same_weights(views, tiny, tmp_path, reid_command, monkeypatch):
    def train(out, *more):
        return reid_command("train", views, "--out", tmp_path / out, *tiny, "--epochs", 2, "--json", *more)

    def save_then_stop(file, state, tensors, save=run.save_unfinished):
        save(file, state, tensors)
        if state.position.step == 9:
            raise KeyboardInterrupt

    assert train("whole").json["resumed_at_step"] is None
    with monkeypatch.context() as patch:
        patch.setattr(pace.Chore, "is_due", True)
        patch.setattr(run, "VALIDATE_EVERY", 1)
        patch.setattr(run, "save_unfinished", save_then_stop)
        assert train("broken").failure
    with pytest.raises(InputError, match="unfinished"):
        reid.load_model(tmp_path / "broken")
    assert "with another --seed" in train("broken", "--seed", 1).failure
    assert train("broken").json["resumed_at_step"] == 9
    whole, resumed = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize("spent_before_s", [0, 25])
def test_a_budget_in_minutes_counts_starting_up_and_finishing(spent_before_s):
    now = 110.0
    resumed = pace.Position(step=spent_before_s, seconds=spent_before_s, share=spent_before_s / 60)
    clock = pace.Pace(Budget(minutes=1), 100, started=100, resumed=resumed, clock=lambda: now)
    clock.reserve_s, shares = 5, [clock.share]
    while clock.share < 1:
        now += 1
        clock.count_step()
        shares.append(clock.share)
    assert clock.seconds == 55
    assert np.ptp(np.diff(shares)) < 1e-9


def test_a_finished_model_is_replaced_only_on_request(model, views, tiny, tmp_path, reid_command):
    out = shutil.copytree(model, tmp_path / "model")
    command = ("train", views, "--out", out, *tiny, "--minutes", 0.001, "--json")
    assert "--overwrite" in reid_command(*command).failure
    with sole_writer(out):
        assert "Another process" in reid_command(*command, "--overwrite").failure
    assert reid.load_model(out).fingerprint == reid.load_model(model).fingerprint
    assert reid_command(*command, "--overwrite").json["steps"] >= 3
    assert reid.load_model(out).fingerprint != reid.load_model(model).fingerprint


def test_going_on_from_a_model_remembers_whom_it_saw(model, views, tmp_path, reid_command):
    unlabelled = write_market(tmp_path / "market", train=range(1, 11), test=[])
    result = reid_command(
        "train", unlabelled, "--out", tmp_path / "next", "--init", model, "--epochs", 1, "--json"
    ).json
    assert (result["people"], result["validation_people"]) == (8, 2)
    assert "trained or validated on all 40" in reid_command("evaluate", views, "--model", tmp_path / "next").failure


def test_attributes_that_were_never_taught_get_no_score(market, orbit, tiny, tmp_path, reid_command):
    assert "no attribute labels" in reid_command("train", market, "--out", tmp_path / "m", *tiny, "--epochs", 1).err
    results = reid_command("robustness", orbit, "--model", tmp_path / "m", "--out", tmp_path / "r", "--json").json
    assert results["levels"][0]["attributes"] == {}
    assert {verdict["outcome"] for verdict in results["verdicts"].values()} == {"unlabelled"}


def test_the_default_recipe_trains_offline_from_random_weights(tmp_path, reid_command):
    data = write_hdf5(tmp_path / "few.h5", range(4), kind="views", distances=[6])
    assert reid_command("train", data, "--out", tmp_path / "m", "--init", "none", "--epochs", 1, "--json").json["steps"]
    assert reid.load_model(tmp_path / "m").embed([np.zeros((9, 4, 3), np.uint8)]).shape == (1, 1536)


def test_data_sets_pool_by_uid_and_keep_test_people_out(views, market, tmp_path):
    overlapping = write_hdf5(tmp_path / "more.h5", range(238, 244), kind="views")
    with h5py.File(overlapping, "r+") as file:
        file["people/split"][5] = "test"
    recipe = load_recipe("accurate")
    pool, held_out = split_people([open_data(it) for it in (views, overlapping, market)], recipe.validation, ())
    assert len(pool.uids) + len(held_out.uids) == 43 + 24
    assert not {*pool.uids} & {*held_out.uids, "painted/243", "market1501/0101"}
    batch = Batches(pool, recipe, 0, ALONE)[3, recipe.network.input]
    assert batch.images.shape[1:] == (210, 84, 3)
    assert (batch.identities.view(-1, recipe.batch.crops_each).diff() == 0).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch:\n  peple: 4\n", "Did you mean 'people'"),
        ("stripes: 3\n", "unknown key 'stripes'"),
        ("batch: {people: 4}\noptimiser:\n  head_rate: fast\n", "line 3: head_rate"),
        ("network:\n  input: {height_px: 100}\n", "multiples of the backbone's 14 px"),
        ("budget: {minutes: 1, epochs: 1}\n", "either minutes or epochs"),
    ],
)
def test_a_broken_recipe_is_explained(text, message, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(str(tmp_path / "recipe.yaml"))


def test_a_recipe_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "recipe.yaml").write_text("budget: {epochs: 3}\nbatch: {people: 5}\n")
    recipe, default = load_recipe(str(tmp_path / "recipe.yaml")), load_recipe("accurate")
    assert (recipe.budget, recipe.batch.people) == (Budget(epochs=3), 5)
    assert (recipe.batch.crops_each, recipe.loss) == (default.batch.crops_each, default.loss)


def test_bad_requests_are_refused_and_leave_nothing(views, tiny, tmp_path, reid_command):
    (tmp_path / "cut.h5").write_bytes(views.read_bytes()[:20_000])
    (tmp_path / "photos").mkdir()
    for arguments, message in [
        ((tmp_path / "cut.h5",), "cut off"),
        ((tmp_path / "photos",), "is not a data set"),
        ((tmp_path / "absent",), "does not exist"),
        ((write_hdf5(tmp_path / "three.h5", range(3)),), "at least 4 people"),
        ((views, "--minutes", 1, "--epochs", 1), "not both"),
        ((views, "--minutes", "nan"), "above 0"),
        ((views, "--recipe", "acurate"), "Did you mean 'accurate'"),
        ((views, "--init", views), "no safetensors file"),
        ((views, "--device", "abacus"), "no device 'abacus'"),
    ]:
        assert message in reid_command("train", "--out", tmp_path / "model", *tiny, *arguments).failure
    assert not (tmp_path / "model").exists()


def test_labels_that_clash_or_would_go_unused_are_refused(reid_command, views, tiny, market_labels, tmp_path):
    other = shutil.copy(views, tmp_path / "other.h5")
    with h5py.File(other, "r+") as file:
        file["people/attributes"][0, 0] ^= 1
    options = "--out", tmp_path / "model", *tiny
    assert "label painted/200 differently" in reid_command("train", views, other, *options).failure
    assert "another kind" in reid_command("train", views, "--attributes", market_labels, *options).failure
