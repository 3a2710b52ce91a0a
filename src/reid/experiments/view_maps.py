"""Scores by distance and one more axis of a grid orbit."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from reid.experiments.sweeps import Stage
from reid.results.robustness import MapRow, ViewMap

MOST_ALTITUDE_ROWS = 24
ALTITUDE_BANDS_M = np.array([0, 2, 4, 6, 8, 10, 15, 20, 30, 40, 60, 80, 120, 200, 400, np.inf])


def view_maps(stages: Sequence[Stage]) -> list[ViewMap]:
    def column(name: str) -> list[NDArray[Any]]:
        return [stage.queries.columns[name] for stage in stages]

    azimuths, elevations, altitudes = column("azimuth_deg"), column("elevation_deg"), column("altitude_m")
    # Of elevation and altitude, the one that the plan does not name varies with distance and the person's height.
    names_elevations = _count(elevations) <= _count(altitudes)
    maps = [_map("azimuth_deg", stages, azimuths, "°")]
    if names_elevations and _count(elevations) > 1:
        maps.append(_map("elevation_deg", stages, elevations, "°"))
    if names_elevations and not (_is_shared(stages, altitudes) and _count(altitudes) <= MOST_ALTITUDE_ROWS):
        return [*maps, _banded_altitude_map(stages)]
    return [*maps, _map("altitude_m", stages, altitudes, " m")]


def _count(values: Sequence[NDArray[Any]]) -> int:
    return len(np.unique(np.concatenate(values)))


def _is_shared(stages: Sequence[Stage], altitudes: Sequence[NDArray[Any]]) -> bool:
    """Whether everyone who is seen from one distance and elevation is seen from one altitude."""
    return all(
        _count([values]) <= _count([stage.queries.columns["elevation_deg"]])
        for stage, values in zip(stages, altitudes, strict=True)
    )


def _map(
    axis: Literal["azimuth_deg", "elevation_deg", "altitude_m"],
    stages: Sequence[Stage],
    values: Sequence[NDArray[Any]],
    unit: str,
) -> ViewMap:
    distinct = np.unique(np.concatenate(values)).tolist()
    return ViewMap(axis=axis, rows=[_row(f"{it:g}{unit}", it, stages, values) for it in distinct])


def _banded_altitude_map(stages: Sequence[Stage]) -> ViewMap:
    """Everyone seen from one distance and elevation goes into one band, by their mean altitude."""
    floors = []
    for stage in stages:
        ring = np.unique(stage.queries.columns["elevation_deg"], return_inverse=True)[1]
        means = np.bincount(ring, stage.queries.columns["altitude_m"]) / np.bincount(ring)
        floors.append(ALTITUDE_BANDS_M[np.digitize(means, ALTITUDE_BANDS_M[1:])][ring])
    ceilings = dict(zip(ALTITUDE_BANDS_M.tolist(), ALTITUDE_BANDS_M[1:].tolist(), strict=False))
    used = np.unique(np.concatenate(floors)).tolist()
    labels = [f"{it:g}-{ceilings[it]:g} m" if np.isfinite(ceilings[it]) else f"over {it:g} m" for it in used]
    return ViewMap(axis="altitude_m", rows=[_row(*pair, stages, floors) for pair in zip(labels, used, strict=True)])


def _row(label: str, value: float, stages: Sequence[Stage], values: Sequence[NDArray[Any]]) -> MapRow:
    cells = [stage.scores.of(own == value) for stage, own in zip(stages, values, strict=True)]
    return MapRow(
        label=label,
        value=value,
        queries=[cell.queries for cell in cells],
        rank1=[cell.rank1 if cell.queries else None for cell in cells],
        map=[cell.map if cell.queries else None for cell in cells],
    )
