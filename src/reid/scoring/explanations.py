"""AMD's metrics: whether the attributes that are said to set two crops apart are those on which their labels differ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class ExplanationScores:
    differing_map: float
    """X-mAP_e: attributes by falling share, against those that differ."""
    agreeing_map: float
    """X-mAP_c: attributes by rising share, against those that agree."""
    distance_error: float
    """ADRE: how far the mean of the attributes' distances is from the true one, as a share of it."""


def attribute_distances(first: Floats, second: Floats) -> Floats:
    """The interpreter's features (N, M, D) and (G, M, D) -> each attribute's distance for every pair, (N, G, M)."""
    squared = first.transpose(1, 0, 2) @ second.transpose(1, 2, 0)
    squared *= -2
    squared += np.vecdot(first, first).T[:, :, None]
    squared += np.vecdot(second, second).T[:, None, :]
    distances: Floats = np.sqrt(np.maximum(squared, 1e-12, out=squared), out=squared).transpose(1, 2, 0)
    return distances


def score_explanations(by_attribute: Floats, distances: Floats, differs: NDArray[np.bool_]) -> ExplanationScores:
    """Of some pairs, of which at least one must differ: (pairs, M), (pairs,) and (pairs, M)."""
    shares = by_attribute / by_attribute.sum(axis=1, keepdims=True)
    order = np.argsort(-shares, axis=1, kind="stable")
    differing = np.take_along_axis(differs, order, axis=1)
    agreeing = ~differing[:, ::-1]
    # For a pair that agrees on everything, AMD walks down from the largest share, and any above 2/M is a miss.
    is_alike = ~differs.any(axis=1)
    agreeing[is_alike] = np.take_along_axis(shares[is_alike], order[is_alike], axis=1) <= 2 / shares.shape[1]
    is_apart = distances > 1e-3
    return ExplanationScores(
        differing_map=_mean_average_precision(differing),
        agreeing_map=_mean_average_precision(agreeing),
        distance_error=float(np.abs(by_attribute[is_apart].mean(axis=1) / distances[is_apart] - 1).mean()),
    )


def _mean_average_precision(hits: NDArray[np.bool_]) -> float:
    """Over the rows of `hits` (pairs, M) that have any."""
    hits = hits[hits.any(axis=1)]
    found = hits.cumsum(axis=1, dtype=np.float32)
    return float(((found * hits) @ (1 / np.arange(1, hits.shape[1] + 1, dtype=np.float32)) / found[:, -1]).mean())
