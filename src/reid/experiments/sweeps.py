"""The two ways of making people smaller: flying away from them, and shrinking their crops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from airsim_capture import InputError
from reid.data.degradation import UNCHANGED, Degradation, Shrink
from reid.data.samples import Data, Integers, Samples
from reid.experiments.evaluation import Ranking
from reid.features.extraction import Extractor
from reid.models.interface import Prediction
from reid.results.robustness import Station
from reid.scoring.distances import distance_blocks
from reid.scoring.ranking import Scores
from reid.scoring.standings import Standings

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
    standings: Standings
    features: Prediction

    def of(self, rows: NDArray[np.bool_]) -> "Stage":
        return replace(
            self,
            queries=self.queries[rows],
            pixel_heights=self.pixel_heights[rows],
            scores=self.scores.of(rows),
            standings=self.standings.of(rows),
            features=self.features.of(rows),
        )

    def scored_only(self) -> "Stage":
        """Without the queries that have no true match."""
        return self.of(self.scores.scored)


def plan_sweep(data: Data, areas: Sequence[float] | None) -> list[Shrink]:
    """Largest first, and without the full size, which every sweep starts from."""
    if data.layout == "grid" and areas:
        raise InputError(f"{data.path} is a grid orbit, which is swept by distance. Leave out --areas.")
    if wrong := [area for area in areas or () if not 0 < area <= 1]:
        raise InputError(f"--areas takes shares above 0 and up to 1, such as 0.16 for 16%, not {wrong[0]:g}.")
    return [Shrink(area) for area in sorted(set(areas or PAPER_AREAS) - {1}, reverse=True)]


def sweep(ranking: Ranking, extractor: Extractor, shrinks: Sequence[Shrink]) -> list[Stage]:
    return sweep_distance(ranking) if ranking.data.layout == "grid" else sweep_area(ranking, extractor, shrinks)


def sweep_distance(ranking: Ranking) -> list[Stage]:
    whole, distances, stages = unchanged_stage(ranking), ranking.trial.query.columns["distance_m"], []
    for distance_m in np.unique(distances[ranking.scores.scored]):
        stage = whole.of(distances == distance_m)
        station = Station(distance_m=distance_m, pixel_height=float(np.median(stage.pixel_heights)))
        stages.append(replace(stage, station=station))
    return stages


def sweep_area(ranking: Ranking, extractor: Extractor, shrinks: Sequence[Shrink]) -> list[Stage]:
    """The queries at full size, then under each of `shrinks`. The gallery stays at full size."""
    trial, stages = ranking.trial, [unchanged_stage(ranking)]
    predictions = extractor.each(trial.query, [ranking.degradation(shrink) for shrink in shrinks])
    for shrink, features in zip(shrinks, predictions, strict=True):
        ranked = trial.rank(distance_blocks(features.embeddings, ranking.gallery.embeddings))
        stages.append(_area_stage(ranking, shrink, *ranked, features))
    return stages


def unchanged_stage(ranking: Ranking) -> Stage:
    return _area_stage(ranking, UNCHANGED, ranking.scores, ranking.standings, ranking.query)


def _area_stage(ranking: Ranking, shrink: Shrink, scores: Scores, standings: Standings, features: Prediction) -> Stage:
    heights = shrink.sides(ranking.trial.query.pixel_heights)
    station = Station(area=shrink.area, pixel_height=float(np.median(heights)))
    return Stage(station, ranking.trial.query, ranking.degradation(shrink), heights, scores, standings, features)
