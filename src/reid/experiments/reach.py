"""Splits a sweep by camera pitch, and scores it for galleries of several sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid.data.samples import Integers
from reid.experiments.sweeps import Stage
from reid.results.reach import EVERYONE, FALSE_ACCEPTS, Bounded, ReachCell, ReachCurve
from reid.scoring.intervals import Resampler

GALLERY_SIZES = (10, 100)
FEWEST_PEOPLE = 10
MOST_PITCHES = 12
PITCH_BAND_DEG = 15
PITCH_STEP_DEG = 0.75
WOBBLE_DEG = 3
_UNKNOWN_BAND = 1000


def reach_curves(stages: Sequence[Stage], gallery_people: int, resampler: Resampler) -> list[ReachCurve]:
    stages = [stage.scored_only() for stage in stages]
    sizes = [size for size in GALLERY_SIZES if size < gallery_people]
    pitches = np.concatenate([stage.queries.numbers("pitch_deg") for stage in stages])
    bands = _bands(pitches)
    by_stage = np.split(bands, np.cumsum([len(stage.queries) for stage in stages])[:-1])
    curves = []
    for band in np.unique(bands):
        parts = [stage.of(own == band) for stage, own in zip(stages, by_stage, strict=True) if band in own]
        # Where few were seen at a level, one miss would decide the whole pitch.
        enough = min(FEWEST_PEOPLE, max(len(part.queries.uids) for part in parts))
        cells = [_cell(part, sizes, resampler) for part in parts if len(part.queries.uids) >= enough]
        cells.sort(key=lambda cell: cell.metres_per_pixel or -cell.pixel_height)
        own, is_known = pitches[bands == band], band != _UNKNOWN_BAND
        curves.append(
            ReachCurve(
                pitch_deg=round(float(np.median(own)), 1) if is_known else None,
                pitch_span_deg=(own.min(), own.max()) if is_known else None,
                cells=cells,
            )
        )
    return curves


def _bands(pitches_deg: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each pitch by itself where a few were flown. A gimbal that is held at 45 degrees also reports 44.9 and 45.1."""
    is_known = ~np.isnan(pitches_deg)
    distinct = np.unique(pitches_deg[is_known])
    lowest = distinct[np.diff(distinct, prepend=-np.inf) > PITCH_STEP_DEG]
    highest = distinct[np.diff(distinct, append=np.inf) > PITCH_STEP_DEG]
    is_few = len(lowest) <= MOST_PITCHES and (highest - lowest <= WOBBLE_DEG).all()
    bands = np.digitize(pitches_deg, lowest) if is_few else np.round(pitches_deg / PITCH_BAND_DEG)
    return np.where(is_known, bands, _UNKNOWN_BAND)


def _cell(stage: Stage, sizes: Sequence[int], resampler: Resampler) -> ReachCell:
    queries, standings = stage.queries, stage.standings
    rights = {str(size): standings.chances_of_first(size) for size in sizes} | {EVERYONE: stage.scores.first_ranks == 1}
    accepted = standings.accepted(FALSE_ACCEPTS)
    scales = queries.numbers("distance_m") / queries.numbers("focal_px") / np.sqrt(stage.station.area or 1)
    return ReachCell(
        pixel_height=float(np.median(stage.pixel_heights)),
        metres_per_pixel=None if np.isnan(scales).any() else float(np.median(scales)),
        people=len(queries.uids),
        queries=len(queries),
        rank1={size: _bounded(right, queries.persons, resampler) for size, right in rights.items()},
        true_accepts=None if accepted is None else _bounded(accepted, queries.persons, resampler),
    )


def _bounded(values: NDArray[Any], persons: Integers, resampler: Resampler) -> Bounded:
    estimate = resampler.mean(persons, values).allowing_for_unmet(len(np.unique(persons)))
    return Bounded(value=estimate.value, interval=estimate.interval)
