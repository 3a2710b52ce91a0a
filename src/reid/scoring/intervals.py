"""Intervals from resampling people. Crops of one person err together, so resampling crops would be too sure."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

CONFIDENCE = 0.95
RESAMPLES = 1000

Draws = NDArray[np.float64]
"""(1 + RESAMPLES, ...): a figure for the people as they are, then for each resample. NaN where it is undefined."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Draws) -> "Estimate | None":
        if np.isnan(draws[0]):
            return None
        tail = (1 - CONFIDENCE) / 2
        low, high = np.quantile(draws[~np.isnan(draws)], [tail, 1 - tail])
        return cls(float(draws[0]), float(low), float(high))

    def allowing_for_unmet(self, people: int) -> "Estimate":
        """For a share of successes. Resampling cannot draw a kind of person who always fails and was never met, so it
        calls ten people who never fail certain. This lowers the lower end by the share of such that could be missed."""
        return replace(self, low=min(self.low, self.value * ((1 - CONFIDENCE) / 2) ** (1 / people)))

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high


class Resampler:
    """Draws the people with replacement, once, so that every figure of an experiment sees the same resamples."""

    def __init__(self, persons: NDArray[np.int64], seed: int = 0) -> None:
        self._people = np.unique(persons)
        count = len(self._people)
        drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self._times_drawn = np.vstack([np.ones(count), drawn])

    def sums(self, persons: NDArray[np.int64], values: NDArray[Any]) -> Draws:
        """Sum `values` (N, K) over the crops, each counted as often as its person was drawn."""
        crops = np.arange(len(persons))
        owners = np.searchsorted(self._people, persons)
        by_person = csr_array((np.ones(len(crops)), (owners, crops)), shape=(len(self._people), len(crops)))
        return np.asarray(self._times_drawn @ (by_person @ values.astype(np.float64)))

    def mean(self, persons: NDArray[np.int64], values: NDArray[Any]) -> Estimate:
        """The mean of `values` (N,), of which there must be some."""
        total, count = self.sums(persons, np.column_stack([values, np.ones(len(values))])).T
        estimate = Estimate.of(ratio(total, count))
        assert estimate is not None
        return estimate


def ratio(part: Draws, whole: Draws) -> Draws:
    return part / np.where(whole > 0, whole, np.nan)


def mean_of_defined(draws: Draws) -> Draws:
    """Over the last axis, leaving out NaN."""
    return ratio(np.nansum(draws, axis=-1), (~np.isnan(draws)).sum(axis=-1))
