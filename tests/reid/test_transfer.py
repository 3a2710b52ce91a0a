import numpy as np
import pytest

import reid
from reid.experiments import transfer_arms
from reid.results.transfer import load_transfer
from reid.scoring.agreement import SizeCurve, judge_agreement


def falling(*scores, doubt=0.01, heights=(128, 32, 8)):
    return SizeCurve(np.array(heights, float), np.array([(it, it - doubt, it + doubt) for it in scores]), 0.5)


@pytest.mark.parametrize(
    ("synthetic", "outcome"),
    [
        (falling(1.0, 0.875, 0.75), "predicts"),
        (falling(1.0, 0.94, 0.81, heights=(256, 64, 12)), "predicts"),
        (falling(0.9, 0.9, 0.88), "optimistic"),
        (falling(0.9, 0.6, 0.5), "pessimistic"),
        (falling(0.9, 0.8, 0.7, doubt=0.1), "cannot_tell"),
        (falling(0.505, 0.5, 0.5), "cannot_tell"),
        (falling(0.9, 0.8, 0.7, heights=(500, 300, 100)), "cannot_tell"),
    ],
)
def test_curves_agree_by_the_share_of_their_margin_that_they_keep(synthetic, outcome):
    assert judge_agreement(synthetic, falling(0.9, 0.8, 0.7)).outcome == outcome


@pytest.fixture(scope="module")
def study(shelf, market, market_labels, orbit, tiny):
    real = market, "--attributes", market_labels, "--areas", 0.01
    return "transfer", *real, "--synthetic-test", orbit, *tiny, "--out", shelf / "transfer"


def test_missing_arms_are_trained_once(shelf, study, market, model, reid_command, monkeypatch):
    # The arms' own pages are tested with robustness, and drawing them would take most of the time.
    monkeypatch.setattr("reid.experiments.robustness.write_robustness_page", lambda *_: None)
    command = *study, "--arm", f"synthetic={model}", "--budget", "1epoch", "--budget", "real=2epochs"
    assert not reid_command(*command).failure
    results = load_transfer(shelf / "transfer")
    labelled = {"backbone": 0, "synthetic": 0, "synthetic+10": 4, "real": 24, "synthetic+100": 24}
    assert {arm.name: arm.real_people for arm in results.arms} == labelled
    assert results.arms[1].map == reid_command("evaluate", market, "--model", model, "--json").json["map"]
    assert results.arms[1].from_real.rank1 == pytest.approx(results.arms[1].rank1 - results.arms[3].rank1)
    tuned, real = (reid.load_model(shelf / "transfer" / "models" / it) for it in ("synthetic+10", "real"))
    assert reid.load_model(model).seen_uids < tuned.seen_uids
    assert (real.card.training.recipe["budget"], real.card.training.inherited_uids) == ({"epochs": 2}, [])
    assert results.common_heights_px == (13, 64)
    assert results.attributes["uppurple"].reason == "too few synthetic people"

    monkeypatch.setattr(transfer_arms, "train", None)
    assert reid_command(*command, "--skip", "backbone", "--skip", "synthetic+100").err.count("already trained") == 2
    assert "another --seed" in reid_command(*command, "--seed", 1).failure
    cheat = reid_command(*study, "--arm", f"synthetic={shelf / 'transfer' / 'models' / 'real'}")
    assert "has seen 24 people" in cheat.failure

    camera = "--resolution", "1920x1080", "--hfov", 90
    answer = reid_command(
        "range", shelf / "transfer" / "on-synthetic" / "real", *camera, "--transfer", shelf / "transfer"
    )
    assert all(finding in answer.out for finding in load_transfer(shelf / "transfer").findings)
    assert "no transfer report" not in answer.out

    tuning = reid_command("evaluate", market, "--split", "train", "--model", real.path.parent, "--json").json
    assert (tuning["identities"], tuning["seen_people_left_out"]) == (2, 22)


def test_mistakes_are_refused_before_any_training(study, orbit, views, reid_command, monkeypatch):
    monkeypatch.setattr(transfer_arms, "train", None)
    for arguments, message in [
        ((), "Give --synthetic DATA"),
        (("--synthetic", orbit), "would flatter it"),
        (("--synthetic", views, "--budget", "real=5"), "Write it as 15min"),
        (("--synthetic", views, "--skip", "synthetic10"), "Did you mean 'synthetic+10'"),
    ]:
        assert message in reid_command(*study, *arguments).failure
