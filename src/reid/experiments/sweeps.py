"""The two ways of making people smaller: flying away from them, and shrinking their crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsim_capture import InputError
from reid.data.degradation import UNCHANGED, Degradation, Shrink
from reid.data.samples import Integers, Samples
from reid.experiments.evaluation import Ranking
from reid.features.extraction import Extractor
from reid.results.robustness import Station
from reid.scoring.ranking import Scores

PAPER_AREAS = tuple(tenths**2 / 100 for tenths in range(10, 0, -1))
"""Sides of 1.0 to 0.1."""


@dataclass(frozen=True, eq=False)
class Stage:
    """The queries of one level, and what the model made of them."""

    station: Station
    queries: Samples
    degradation: Degradation
    pixel_heights: Integers
    scores: Scores
    probabilities: NDArray[np.float32]


def sweep_distance(ranking: Ranking) -> list[Stage]:
    queries, stages = ranking.trial.query, []
    for distance_m in np.unique(queries.columns["distance_m"][ranking.scores.scored]):
        here = queries.columns["distance_m"] == distance_m
        heights = queries.pixel_heights[here]
        station = Station(distance_m=distance_m, pixel_height=float(np.median(heights)))
        scores, probabilities = ranking.scores.of(here), ranking.query.attributes[here]
        stages.append(Stage(station, queries[here], UNCHANGED, heights, scores, probabilities))
    return stages


def sweep_area(ranking: Ranking, extractor: Extractor, shrinks: Sequence[Shrink]) -> list[Stage]:
    """The queries at full size, then under each of `shrinks`. The gallery stays at full size."""
    queries = ranking.trial.query

    def stage(shrink: Shrink, scores: Scores, probabilities: NDArray[np.float32]) -> Stage:
        heights = shrink.sides(queries.pixel_heights)
        station = Station(area=shrink.area, pixel_height=float(np.median(heights)))
        return Stage(station, queries, shrink, heights, scores, probabilities)

    return [stage(UNCHANGED, ranking.scores, ranking.query.attributes)] + [
        stage(shrink, ranking.trial.score(features.embeddings, ranking.gallery.embeddings), features.attributes)
        for shrink, features in zip(shrinks, extractor.each(queries, shrinks), strict=True)
    ]


def shrinks_to(areas: Sequence[float]) -> list[Shrink]:
    """Largest first, and without the full size, which every sweep starts from."""
    if wrong := [area for area in areas if not 0 < area <= 1]:
        raise InputError(f"--areas takes shares above 0 and up to 1, such as 0.16 for 16%, not {wrong[0]:g}.")
    return [Shrink(area) for area in sorted(set(areas) - {1}, reverse=True)]
