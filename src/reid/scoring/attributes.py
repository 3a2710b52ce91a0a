"""How well attributes are recognised. Unknown labels count nowhere."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_GROUPS, ATTRIBUTE_NAMES
from reid.scoring.intervals import Draws, Estimate, Resampler, mean_of_defined, ratio

THRESHOLD = 0.5
CHANCE = 0.5
"""The balanced accuracy of any guess that ignores the image."""
GROUPS = {**ATTRIBUTE_GROUPS, "all": ATTRIBUTE_NAMES}
COLOUR_GROUPS = ("upper_color", "lower_color")


@dataclass(frozen=True)
class Recognition:
    """Of one attribute, or the mean over a group."""

    accuracy: Estimate
    majority_accuracy: float
    """What always answering with the commoner value would score."""
    balanced_accuracy: Estimate | None
    """The mean of the accuracies on those with it and those without; None unless there are both."""
    colour_accuracy: Estimate | None = None
    """For a garment that has one of the listed colours: how often that colour is the likeliest of them."""


def score_attributes(
    probabilities: NDArray[np.float32], labels: NDArray[np.int8], persons: NDArray[np.int64], resampler: Resampler
) -> tuple[dict[str, Recognition], dict[str, Recognition]]:
    """Score (N, 26) probabilities, by attribute and by group. Those with no label at all are absent."""
    said_yes, yes, no = probabilities > THRESHOLD, labels == 1, labels == 0
    counts = resampler.sums(persons, np.hstack([yes & said_yes, no & ~said_yes, yes, no]))
    right_yes, right_no, positives, negatives = np.split(counts, 4, axis=1)
    accuracy = ratio(right_yes + right_no, positives + negatives)
    majority = ratio(np.maximum(positives, negatives), positives + negatives)
    balanced = (ratio(right_yes, positives) + ratio(right_no, negatives)) / 2

    def recognition(names: tuple[str, ...], is_colour: bool = False) -> Recognition | None:
        columns = [ATTRIBUTE_NAMES.index(name) for name in names]
        if not (mean_accuracy := _mean(accuracy, columns)):
            return None
        colour = _colour_accuracy(probabilities[:, columns], yes[:, columns], persons, resampler) if is_colour else None
        return Recognition(
            mean_accuracy, float(mean_of_defined(majority[0, columns])), _mean(balanced, columns), colour
        )

    return (
        {name: scored for name in ATTRIBUTE_NAMES if (scored := recognition((name,)))},
        {group: scored for group, names in GROUPS.items() if (scored := recognition(names, group in COLOUR_GROUPS))},
    )


def count_people(labels: NDArray[np.int8], persons: NDArray[np.int64]) -> dict[str, tuple[int, int]]:
    """How many people have each attribute, and how many lack it."""
    by_person = labels[np.unique(persons, return_index=True)[1]]
    with_it, without = ((by_person == value).sum(axis=0).tolist() for value in (1, 0))
    return dict(zip(ATTRIBUTE_NAMES, zip(with_it, without, strict=True), strict=True))


def _mean(draws: Draws, columns: list[int]) -> Estimate | None:
    return Estimate.of(mean_of_defined(draws[:, columns]))


def _colour_accuracy(
    probabilities: NDArray[np.float32], worn: NDArray[np.bool_], persons: NDArray[np.int64], resampler: Resampler
) -> Estimate | None:
    listed = worn.any(axis=1)
    right = worn[np.arange(len(worn)), probabilities.argmax(axis=1)]
    return resampler.mean(persons[listed], right[listed]) if listed.any() else None
