"""Top(n,m), the filter of the low-resolution paper's Algorithm 1, in the ways that its text can be read.

A rule gives every query-gallery pair a code, whose bits say which of Top-1, 2 and 3 the upper and the lower colour
fail. One array of codes thus answers all nine criteria.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid.search.calibration import Calibration
from reid.search.fields import COLOR_FIELDS, Probabilities, labelled_values, value_probabilities

DEEPEST = 3
CODES = 1 << 2 * DEEPEST

Codes = NDArray[np.uint8]
Rule = Callable[[slice], Codes]
"""From some of the queries to their codes (queries, G)."""


@dataclass(frozen=True)
class Top:
    """A colour must be among the first `upper` of the upper colours, and one among the first `lower` of the lower."""

    upper: int
    lower: int

    @property
    def bits(self) -> np.uint8:
        return np.uint8(1 << self.upper - 1 | 1 << DEEPEST + self.lower - 1)

    def keeps(self, codes: Codes, scratch: Codes | None = None) -> NDArray[np.bool_]:
        """The answer is written over `scratch`, if there is one."""
        failed = np.bitwise_and(codes, self.bits, out=scratch)
        return np.asarray(np.equal(failed, 0, out=failed.view(bool)))


CRITERIA = [Top(*depths) for depths in product(range(1, DEEPEST + 1), repeat=2)]
STRICTEST, LOOSEST = CRITERIA[0], CRITERIA[-1]


def predicted_colors(attributes: Probabilities) -> NDArray[np.int64]:
    """(2, N): the likeliest upper and lower colours. "Other" is a colour of its own."""
    return np.stack([value_probabilities(attributes, field).argmax(axis=1) for field in COLOR_FIELDS])


def labelled_colors(labels: NDArray[np.int8]) -> NDArray[np.int64]:
    """(2, N), with -1 for unknown."""
    return np.stack([labelled_values(labels, field) for field in COLOR_FIELDS])


def gallery_among_querys(query: Probabilities, gallery_colors: NDArray[np.int64]) -> Rule:
    """Keeps a gallery crop whose colours are among the query's likeliest. An unknown colour passes."""
    pairs, pair_of_crop = np.unique(gallery_colors, axis=1, return_inverse=True)
    return lambda rows: _codes_of_pairs(query[rows], pairs).take(pair_of_crop.ravel(), axis=1)


def query_among_gallerys(query_colors: NDArray[np.int64], gallery: Probabilities) -> Rule:
    """Keeps a gallery crop whose likeliest colours include the query's."""
    pairs, pair_of_query = np.unique(query_colors, axis=1, return_inverse=True)
    codes = np.ascontiguousarray(_codes_of_pairs(gallery, pairs).T)
    return lambda rows: codes[pair_of_query.ravel()[rows]]


def calibrated_rule(
    calibration: Calibration, query: Probabilities, heights_px: NDArray[Any], keys: NDArray[np.float32], keep: float
) -> Rule:
    """The calibrated filter in the same form: what it removes fails `STRICTEST`."""
    return lambda rows: (calibration.probes(query[rows], heights_px[rows], keep) @ keys.T < 0).view(np.uint8)


def failed_depths(ranks: NDArray[Any]) -> Codes:
    """The bits of one garment, from its colour's rank, which is 0 for the first."""
    return np.asarray((np.uint8(1) << np.minimum(ranks, DEEPEST).astype(np.uint8)) - np.uint8(1))


def _codes_of_pairs(attributes: Probabilities, pairs: NDArray[np.int64]) -> Codes:
    """(N, pairs): where each pair of an upper and a lower colour stands among each crop's likeliest."""
    codes = np.zeros((len(attributes), pairs.shape[1]), np.uint8)
    for garment, field in enumerate(COLOR_FIELDS):
        ranks = np.argsort(-value_probabilities(attributes, field), axis=1, kind="stable").argsort(axis=1)
        codes |= np.where(pairs[garment] < 0, 0, failed_depths(ranks)[:, pairs[garment]] << DEEPEST * garment)
    return codes
