"""Embeddings as the scan reads them: in 16-bit fixed point, and sketched in 1,024 bits.

Fixed point halves the bytes to read, moves a cosine by about 0.00001, and makes every sum exact.
A sketch says on which side of each of 1,024 random planes an embedding lies (Charikar, 2002). Two embeddings at an
angle a differ in each bit with probability a / pi, whatever the model, so nothing is trained and none goes stale.
"""

import hashlib
import math
from functools import lru_cache

import numba
import numpy as np
from numpy.typing import NDArray

UNIT = 32767
BITS = 1024
WORDS = BITS // 64
DEVIATIONS = 4.0
"""A crop that belongs among the answers is passed over with a probability of at most about 1 in 30,000."""

Fixed = NDArray[np.int16]
Sketches = NDArray[np.uint64]
"""(N, WORDS)"""

_SLACK_BITS = 4
_ROWS_PER_TILE = 8


def to_fixed(embeddings: NDArray[np.floating]) -> Fixed:
    """(N, D), scaled to unit length."""
    values = np.asarray(embeddings, np.float32)
    lengths = np.sqrt(np.einsum("nd,nd->n", values, values)).clip(min=1e-30)
    return np.asarray(np.rint(values * (UNIT / lengths)[:, None]).astype(np.int16, order="C"))


def sketch(embeddings: Fixed) -> Sketches:
    return np.packbits(_sides(embeddings, _planes(embeddings.shape[1])), axis=1).view("<u8")


@lru_cache(maxsize=2)
def _planes(size: int) -> Fixed:
    """They are part of the index's format, so they come from a hash and not from a generator that may change."""
    noise = np.frombuffer(hashlib.shake_128(b"reid sketch").digest(BITS * size * 2), np.uint8).reshape(2, BITS, size)
    return to_fixed(noise[0].astype(np.float32) - noise[1])


@numba.njit(nogil=True, cache=True)
def _sides(embeddings: Fixed, planes: Fixed) -> NDArray[np.bool_]:
    sides = np.empty((len(embeddings), len(planes)), np.bool_)
    for start in range(0, len(embeddings), _ROWS_PER_TILE):
        for plane in range(len(planes)):
            for row in range(start, min(start + _ROWS_PER_TILE, len(embeddings))):
                sides[row, plane] = dot(embeddings, row, planes, plane) > 0
    return sides


@numba.njit(inline="always")
def dot(these: Fixed, this: int, those: Fixed, that: int) -> np.int32:
    # Unit vectors cannot overflow 32 bits, and staying within them lets the compiler multiply 16-bit pairs.
    total = np.int32(0)
    for column in range(those.shape[1]):
        total = np.int32(total + np.int32(these[this, column]) * np.int32(those[that, column]))
    return total


@numba.njit(inline="always")
def differing_bits(these: Sketches, this: int, those: Sketches, that: int) -> np.int64:
    total = np.uint64(0)
    for word in range(WORDS):
        # The compiler knows this way of counting bits, and makes one instruction of it.
        bits = these[this, word] ^ those[that, word]
        bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
        bits = (bits & np.uint64(0x3333333333333333)) + (bits >> np.uint64(2) & np.uint64(0x3333333333333333))
        bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += bits * np.uint64(0x0101010101010101) >> np.uint64(56)
    return np.int64(total)


@numba.njit(inline="always")
def most_differing_bits(score: np.int32) -> int:
    """Sketches that differ in more bits than this are of embeddings whose dot product is below `score`."""
    share = math.acos(max(-1.0, min(1.0, float(score) / UNIT**2))) / math.pi
    widest = min(share, 0.5)
    return int(BITS * share + DEVIATIONS * math.sqrt(BITS * widest * (1 - widest))) + _SLACK_BITS
