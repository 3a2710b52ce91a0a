"""The whole chain on rendered data, with and without the people in it."""

import subprocess
import sys

import pytest

GRID = ("--random", "40", "--boost-rare", "0.8", "--angles", "3", "--distances", "18,36")


def captured(folder, *plan):
    for command in (["orbit", *plan, "--out", folder], ["export", folder, "--out", folder.with_suffix(".h5")]):
        subprocess.run([sys.executable, "-m", "airsim_capture.cli", *command], check=True, capture_output=True)
    return folder.with_suffix(".h5")


def test_a_control_without_the_person_scores_at_chance(tiny, tmp_path, reid_command):
    model, others = tmp_path / "model", captured(tmp_path / "others", *GRID, "--seed", "7")
    assert not reid_command("train", others, "--out", model, *tiny, "--epochs", 10).failure
    people, control = captured(tmp_path / "people", *GRID), captured(tmp_path / "control", *GRID, "--control")
    seen = reid_command("evaluate", people, "--model", model, "--json").json
    assert seen["rank1_interval"][0] > 4 * seen["chance_rank1"]
    assert seen["groups"]["all"]["balanced_accuracy_interval"][0] > 0.5

    results = reid_command("robustness", control, "--model", model, "--out", tmp_path / "report", "--json").json
    assert (results["control"], results["chance_rank1"]) == (True, pytest.approx(1 / 40))
    for level in results["levels"]:
        assert level["rank1"] == pytest.approx(1 / 40, abs=0.03)
        assert level["map"] < 1.5 * results["chance_map"]
        balanced = [it["balanced_accuracy"] for it in level["attributes"].values() if it["balanced_accuracy"]]
        assert balanced == pytest.approx([0.5] * len(balanced), abs=0.02)
    assert not any(it["pixel_height"] for it in (results["identity_verdict"], *results["verdicts"].values()))
