import csv
import errno
import json
import os
import re
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

import reid
from airsim_capture import ATTRIBUTE_GROUPS, ATTRIBUTE_NAMES, InputError, open_dataset
from reid.data.opening import open_data
from reid.experiments.evaluation import Ranking
from reid.features.extraction import Extractor
from reid.models.runtime import TrainedModel
from reid.results.robustness import load_robustness
from tests.reid.painted import write_hdf5

HOSTILE_NAME = '=<script>alert("x")</script>'


@pytest.fixture(scope="module")
def report(shelf, orbit, model, reid_command):
    data = shutil.copy(orbit, shelf / "named.h5")
    with h5py.File(data, "r+") as file:
        file["people/name"][0] = HOSTILE_NAME
    answer = reid_command("robustness", data, "--model", model, "--out", shelf / "report")
    assert not answer.failure
    assert "Holds down to 8 px (48 m)" in answer.out
    return shelf / "report"


def test_a_distance_sweep_equals_the_same_done_by_hand(report, orbit, model):
    results, data = json.loads((report / "results.json").read_text()), open_dataset(orbit)
    prediction = reid.load_model(model).predict(crop.person_image for crop in data)
    persons, azimuths, distances = (data.column(name) for name in ("person", "azimuth_deg", "distance_m"))
    assert [(it["distance_m"], it["pixel_height"]) for it in results["levels"]] == [(6, 64), (12, 32), (48, 8)]
    for level in results["levels"]:
        here, near = distances == level["distance_m"], distances == 6
        similarity = prediction.embeddings[here] @ prediction.embeddings[near].T
        similarity[azimuths[here, None] == azimuths[near]] = -np.inf
        right = persons[near][similarity.argmax(axis=1)] == persons[here]
        assert level["rank1"] == pytest.approx(right.mean())
        agrees = (prediction.attributes[here] > 0.5) == data.people.attributes[persons[here]]
        assert [it["accuracy"] for it in level["attributes"].values()] == pytest.approx(agrees.mean(axis=0))
        assert "area" not in level
    assert results["maps"][0]["rows"][1]["rank1"][2] == pytest.approx(right[azimuths[here] == 120].mean())
    assert (results["protocol"], results["identities"]) == ("grid", 36)
    assert results["chance_rank1"] == pytest.approx(1 / 36)


def test_only_what_can_be_seen_gets_a_verdict(report):
    results = load_robustness(report)
    assert list(results.verdicts) == list(ATTRIBUTE_NAMES)
    judged = {name: it.pixel_height for name, it in results.verdicts.items() if it.pixel_height}
    assert judged == dict.fromkeys(["upblack", "upwhite", "upred", "downblue", "downgreen"], 8)
    assert results.verdicts["uppurple"].outcome == "too_few_people"
    others = [[level.attributes[name].accuracy for level in results.levels] for name in ATTRIBUTE_GROUPS["other"]]
    assert results.group_accuracy_std["other"].pooled == pytest.approx(np.std(others))
    assert results.group_accuracy_std["other"].across_levels == pytest.approx(np.std(others, axis=1).mean())


def test_the_page_stands_alone_and_names_stay_text(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    targets = re.findall(r'(?:src|href)="(.{0,10})', page)
    assert len(targets) > 12
    assert all(target.startswith(("data:image", "#")) for target in targets)
    assert all(words in page for words in ("Angle by distance", "Altitude by distance", "upper bound", "Cannot tell"))


def test_the_tables_hold_the_results(report):
    def table(name):
        return list(csv.DictReader((report / f"{name}.csv").read_text().splitlines()))

    assert [float(row["map"]) for row in table("levels")] == [it.map for it in load_robustness(report).levels]
    assert [len(table(name)) for name in ("attributes", "groups", "verdicts", "maps")] == [3 * 26, 3 * 4, 27, 9 + 3]


def test_newer_results_are_refused(tmp_path):
    (tmp_path / "results.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        load_robustness(tmp_path)


def test_market_is_swept_by_area_and_then_costs_no_inference(
    market, market_labels, model, tmp_path, reid_command, monkeypatch
):
    common = (market, "--attributes", market_labels, "--model", model, "--json")
    results = reid_command("robustness", *common, "--out", tmp_path).json
    assert results == json.loads((tmp_path / "results.json").read_text())
    assert [it["area"] for it in results["levels"]] == [1, 0.81, 0.64, 0.49, 0.36, 0.25, 0.16, 0.09, 0.04, 0.01]
    assert [it["pixel_height"] for it in results["levels"]][::3] == [128, 90, 51, 13]

    monkeypatch.setattr(TrainedModel, "predict", None)
    evaluation = reid_command("evaluate", *common).json
    assert (evaluation["queries"], evaluation["gallery"], evaluation["identities"]) == (24, 74, 24)
    assert all(evaluation[key] == results["levels"][0][key] for key in ("rank1", "rank5", "rank10", "map", "minp"))


def test_ten_people_get_curves_and_maps_but_no_verdict(model, tmp_path, reid_command):
    data = write_hdf5(tmp_path / "ten.h5", range(400, 410), elevations=(10, 60))
    results = reid_command("robustness", data, "--model", model, "--out", tmp_path / "report", "--json").json
    assert [it["axis"] for it in results["maps"]] == ["azimuth_deg", "elevation_deg", "altitude_m"]
    verdicts = [results["identity_verdict"], *results["verdicts"].values()]
    assert {(it["pixel_height"], it["outcome"]) for it in verdicts} == {(None, "too_few_people")}


def test_people_the_model_has_seen_are_left_out_and_it_says_so(model, tmp_path, reid_command):
    data = write_hdf5(tmp_path / "partly.h5", range(235, 245))
    assert "Left out 5 people" in reid_command("evaluate", data, "--model", model).out
    assert reid_command("evaluate", data, "--model", model, "--json").json["identities"] == 5


def test_matches_are_drawn_worst_first(orbit, model, tmp_path, reid_command):
    ranking = Ranking(open_data(orbit), Extractor(reid.load_model(model)))
    first_ranks = [min(it.rank for it in query.answers if it.is_match) for query in ranking.worst_first(60)]
    assert first_ranks == sorted(ranking.scores.first_ranks, reverse=True)[:60]
    assert not reid_command("evaluate", orbit, "--model", model, "--matches", tmp_path / "m.png", "--worst", 52).failure
    with Image.open(tmp_path / "m.png") as first, Image.open(tmp_path / "m-2.png") as second:
        assert first.height > 20 * second.height


def test_a_full_disk_is_one_message_and_keeps_the_last_report(
    report, orbit, model, tmp_path, reid_command, monkeypatch
):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = shutil.copytree(report, tmp_path / "report")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in reid_command("robustness", orbit, "--model", model, "--out", out).failure
    assert (out / "report.html").read_bytes() == (report / "report.html").read_bytes()


def test_wrong_options_are_refused(orbit, market, model, tmp_path, reid_command):
    for arguments, message in [
        ((orbit, "--areas", "0.5"), "swept by distance"),
        ((market, "--areas", "16"), "0.16 for 16%"),
        ((market, "--areas", "half"), "not a list of numbers"),
        ((market, "--gallery", "6"), "is not one"),
        ((orbit, "--margin-kept", "80"), "such as 0.8"),
    ]:
        assert message in reid_command("robustness", *arguments, "--model", model, "--out", tmp_path / "r").failure
    assert not (tmp_path / "r").exists()
