"""Whether a synthetic robustness curve predicts a real one.

The two have other people and galleries, so their scores cannot be set against each other. What can is the share of its
margin over chance that each keeps, from the largest pixel height that both cover down to the smallest.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Outcome = Literal["predicts", "optimistic", "pessimistic", "cannot_tell"]

TOLERANCE = 0.15
LEAST_SPAN = 2.0
"""The common heights must differ by this factor, or there is no fall to compare."""


@dataclass(frozen=True, eq=False)
class SizeCurve:
    heights_px: NDArray[np.float64]
    scores: NDArray[np.float64]
    """(levels, 3): the score and the two ends of its interval."""
    chance: float

    def margins(self, heights_px: NDArray[np.float64]) -> NDArray[np.float64]:
        """(3, heights) over chance, linear between levels in the logarithm of height."""
        order = np.argsort(self.heights_px)
        known = np.log(self.heights_px[order])
        return np.array([np.interp(np.log(heights_px), known, it[order] - self.chance) for it in self.scores.T])


@dataclass(frozen=True)
class Judged:
    outcome: Outcome
    reason: str | None = None
    """Why it cannot tell."""
    pixel_height: float | None = None
    """Where the two differ most, and so where the shares below are taken."""
    synthetic_kept: float | None = None
    real_kept: float | None = None


def common_heights(synthetic_px: NDArray[np.float64], real_px: NDArray[np.float64]) -> NDArray[np.float64]:
    """Falling: the ends of what both cover, and the real levels between. Empty if they cover too little."""
    low, high = max(synthetic_px.min(), real_px.min()), min(synthetic_px.max(), real_px.max())
    return np.unique(real_px.clip(low, high))[::-1] if high >= LEAST_SPAN * low else np.empty(0)


def judge_agreement(synthetic: SizeCurve, real: SizeCurve, tolerance: float = TOLERANCE) -> Judged:
    if not len(heights := common_heights(synthetic.heights_px, real.heights_px)):
        return Judged("cannot_tell", "the two sweeps share too few pixel heights")
    kept, doubts = [], []
    for side, curve in (("synthetic", synthetic), ("real", real)):
        margins, lows, highs = curve.margins(heights)
        if min(lows[0], margins[0]) <= 1e-9:
            return Judged("cannot_tell", f"not clearly above chance on {side} people")
        kept.append(margins / margins[0])
        doubts.append((highs - lows) / 2 / margins[0])
    gaps, doubt = kept[0] - kept[1], np.hypot(*doubts)
    clear = np.abs(gaps) > np.maximum(tolerance, doubt)
    worst = int(np.abs(gaps * clear if clear.any() else gaps).argmax())
    figures = float(heights[worst]), float(kept[0][worst]), float(kept[1][worst])
    if clear.any():
        return Judged("optimistic" if gaps[worst] > 0 else "pessimistic", None, *figures)
    if doubt.max() > tolerance:
        return Judged("cannot_tell", "the intervals are too wide", *figures)
    return Judged("predicts", None, *figures)
