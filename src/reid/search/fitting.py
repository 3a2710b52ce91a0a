"""Fits the calibrated filter and the false-accept threshold on people that the model was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsim_capture import MEANINGS, Pixels, Progress, no_progress
from reid.data.degradation import Shrink
from reid.data.samples import Integers
from reid.models.interface import Model
from reid.search.acceptance import Acceptance, fit_acceptance
from reid.search.calibration import TAIL_SHARE, Calibration, Vectors, directions, log_odds, model_identity
from reid.search.fields import learned_fields

SHRUNK_HEIGHTS_PX = (8, 13, 22, 44)
FOLDS = 5
LEAST_SHRINKAGE = 0.3
WIDENING_PEOPLE = 4
MOST_STRANGERS = 200
"""Every pair of them is compared."""


@dataclass(frozen=True, eq=False)
class LabelledCrops:
    """Every array is (N,)."""

    images: Sequence[Pixels]
    pixel_heights: Integers
    uids: NDArray[np.str_]
    cameras: Integers


@dataclass(frozen=True)
class Fits:
    filter: Calibration | None
    """None for a model that predicts no attributes."""
    acceptance: Acceptance


def fit_model(model: Model, crops: LabelledCrops, progress: Progress = no_progress) -> Fits:
    """Runs the model on `crops` at their own size and at each smaller height. Someone must have two crops."""
    native_px = float(np.median(crops.pixel_heights))
    shrunk_px = [height for height in SHRUNK_HEIGHTS_PX if height < 0.8 * native_px]
    strangers = np.isin(crops.uids, list(dict.fromkeys(crops.uids))[:MOST_STRANGERS])
    attributes, embeddings = [], []
    with progress("Calibrating", (len(shrunk_px) + 1) * len(crops.images)) as advance:
        for height in (*shrunk_px, np.inf):
            areas = np.minimum(height / crops.pixel_heights, 1) ** 2
            predicted = model.predict(Shrink(area)(image) for area, image in zip(areas, crops.images, strict=True))
            attributes.append(predicted.attributes)
            embeddings.append(predicted.embeddings[strangers])
            advance(len(crops.images))
    heights_px = [*shrunk_px, native_px]
    acceptance = fit_acceptance(model, np.stack(embeddings), heights_px, crops.uids[strangers])
    if not learned_fields(model.learned_attributes):
        return Fits(None, acceptance)
    return Fits(fit_to_predictions(model, np.stack(attributes), heights_px, crops.uids, crops.cameras), acceptance)


def fit_to_predictions(
    model: Model, attributes: NDArray[np.float32], heights_px: list[float], uids: NDArray[np.str_], cameras: Integers
) -> Calibration:
    """`attributes` is (heights, N, 26)."""
    people, persons = np.unique(uids, return_inverse=True)
    fields = learned_fields(model.learned_attributes)
    learned = np.array([field in fields for field, _ in MEANINGS.values()])
    odds = np.stack([log_odds(level) for level in attributes])
    centres = odds.mean(axis=1)
    odds -= centres[:, None]

    # Thresholds must hold for strangers, so nobody's agreements come from a projection that was fitted on them.
    unseen = np.empty_like(odds)
    for fold in range(min(FOLDS, len(people))):
        here = persons % FOLDS == fold
        projection = _whitening(odds[:, ~here], persons[~here], learned)
        unseen[:, here] = [directions(level[here], projection) for level in odds]

    query, gallery = _true_matches(persons, cameras)
    tails = [[_tail(np.vecdot(one[query], other[gallery]), len(people)) for other in unseen] for one in unseen]
    starts, scales = np.moveaxis(np.array(tails), 2, 0).tolist()
    return Calibration(
        model_identity=model_identity(model),
        uids=people.tolist(),
        matches=len(query),
        centres=centres.tolist(),
        projection=_whitening(odds, persons, learned).tolist(),
        heights_px=heights_px,
        tail_starts=starts,
        tail_scales=scales,
    )


def _whitening(odds: Vectors, persons: Integers, learned: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(26, 26): makes the spread of one person's crops, over views and heights, the same in every direction."""
    size = int(learned.sum())
    own = [odds[:, persons == person][..., learned].reshape(-1, size) for person in np.unique(persons)]
    deviations = np.concatenate([np.zeros((1, size)), *(crops - crops.mean(axis=0) for crops in own)])
    spread = deviations.T @ deviations / len(deviations)
    shrinkage = max(LEAST_SHRINKAGE, size / (size + len(persons)))
    variances, axes = np.linalg.eigh(spread)
    variances = (1 - shrinkage) * variances + shrinkage * variances.mean() + 1e-12
    projection = np.zeros((len(learned), len(learned)))
    projection[learned, :size] = axes / np.sqrt(variances)
    return projection


def _true_matches(persons: Integers, cameras: Integers) -> tuple[Integers, Integers]:
    """Ordered pairs of one person's crops: from different cameras, if anybody was seen by two."""
    members = [np.flatnonzero(persons == person) for person in np.unique(persons)]
    query = np.concatenate([np.repeat(own, len(own)) for own in members])
    gallery = np.concatenate([np.tile(own, len(own)) for own in members])
    apart = cameras[query] != cameras[gallery]
    chosen = apart if apart.any() else query != gallery
    return query[chosen], gallery[chosen]


def _tail(agreements: Vectors, people: int) -> tuple[float, float]:
    """The start and scale of an exponential fit to the lowest agreements.

    The last 2% of matches come from two or three people, such as those who changed clothes, so a plain quantile swings
    widely with who was held out. The fit is steadier. Few people understate the tail, so it is widened for them.
    """
    start = float(np.quantile(agreements, TAIL_SHARE))
    scale = float((start - agreements).clip(min=0).mean()) / TAIL_SHARE
    # Rounding must not remove a pair where all agreements are equal.
    return start - 1e-4, scale * (1 + WIDENING_PEOPLE / people)
