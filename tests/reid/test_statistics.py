import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airsim_capture import ATTRIBUTE_NAMES
from reid.scoring.attributes import count_people, score_attributes
from reid.scoring.intervals import Resampler
from reid.scoring.verdicts import HoldRule, judge


def scored(probabilities, labels, persons):
    return score_attributes(probabilities, labels, persons, Resampler(persons))


def test_attribute_scores_worked_out_on_paper():
    labels, probabilities = np.full((5, 26), -1, np.int8), np.zeros((5, 26), np.float32)
    hat = ATTRIBUTE_NAMES.index("hat")
    labels[:, hat], probabilities[:, hat] = [1, 0, 0, 0, -1], [0.9, 0.6, 0.5, 0.1, 0.9]
    attributes, groups = scored(probabilities, labels, np.arange(5))
    assert (list(attributes), list(groups)) == (["hat"], ["other", "all"])
    assert attributes["hat"].accuracy.value == attributes["hat"].majority_accuracy == 3 / 4
    assert attributes["hat"].balanced_accuracy.value == pytest.approx((1 + 2 / 3) / 2)
    assert count_people(labels, np.arange(5))["hat"] == (1, 3)


@given(seed=st.integers(0, 1000), answer=st.sampled_from([0.0, 1.0]))
def test_a_guess_that_ignores_the_image_has_a_balanced_accuracy_of_one_half(seed, answer):
    labels = (np.random.default_rng(seed).random((12, 26)) < 0.2).astype(np.int8)
    attributes, _ = scored(np.full((12, 26), answer), labels, np.arange(12))
    for score, column in zip(attributes.values(), labels.T, strict=True):
        assert score.accuracy.value <= score.majority_accuracy
        assert (score.balanced_accuracy and score.balanced_accuracy.interval) == ((0.5, 0.5) if column.any() else None)


def test_a_colour_is_named_by_its_likeliest_class():
    labels, probabilities = np.zeros((3, 26), np.int8), np.zeros((3, 26), np.float32)
    red = ATTRIBUTE_NAMES.index("upred")
    labels[:2, red], probabilities[0, red], probabilities[1, red + 1] = 1, 0.3, 0.9
    assert scored(probabilities, labels, np.arange(3))[1]["upper_color"].colour_accuracy.value == 0.5


def test_more_crops_of_the_same_people_do_not_narrow_an_interval():
    persons, right = np.arange(100), np.arange(100) % 2
    once = Resampler(persons).mean(persons, right)
    assert Resampler(persons.repeat(50)).mean(persons.repeat(50), right.repeat(50)) == once
    assert once.interval == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)


@pytest.mark.parametrize(
    ("lower_ends", "people", "outcome", "held"),
    [
        ([0.88, 0.85, 0.82], 10, "holds_throughout", 3),
        ([0.88, 0.81, 0.88], 10, "holds", 1),
        ([0.88, None, 0.88], 10, "holds", 1),
        ([0.88, 0.88, 0.88], 9, "too_few_people", 0),
        ([0.50, 0.88, 0.88], 10, "no_margin", 0),
        ([0.81, 0.88, 0.88], 10, "too_uncertain", 0),
    ],
)
def test_verdicts_against_a_bar_of_82_percent(lower_ends, people, outcome, held):
    judgement = judge(0.9, [low and (low, 0.95) for low in lower_ends], 0.5, people, HoldRule())
    assert (judgement.outcome, judgement.levels_held) == (outcome, held)


@pytest.mark.parametrize(("upper_ends", "first_lost"), [([0.9, 0.9, 0.9], None), ([0.8, 0.9, 0.8], 3), ([0.8] * 3, 1)])
def test_a_score_is_lost_only_where_its_whole_interval_stays_under_the_bar(upper_ends, first_lost):
    intervals = [(0.85, 0.95), *((0.7, high) for high in upper_ends)]
    assert judge(0.9, intervals, 0.5, 10, HoldRule()).first_lost == first_lost
