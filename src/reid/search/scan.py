"""The compiled search: one pass over the gallery, in which each step reads more of fewer crops.

The attribute filter reads 64 bytes of every crop. Of those that pass, 128 bytes of sketch show most to be too far
away to join the best found so far. Only the rest have their embeddings read.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numba
import numpy as np
from numpy.typing import NDArray

from airsim_capture import usable_cores
from reid.search.calibration import Vectors
from reid.search.sketches import (
    BITS,
    UNIT,
    WORDS,
    Fixed,
    Sketches,
    differing_bits,
    dot,
    most_differing_bits,
    sketch,
)

TILE = 128
"""Crops that stay in the processor's cache while every query of a batch visits them."""

_CELLS_PER_THREAD = 1 << 22
_NOTHING = np.iinfo(np.int32).min


@dataclass(frozen=True, eq=False)
class Nearest:
    rows: NDArray[np.int64]
    """(Q, top), best first, with ties in gallery order; -1 where too few crops passed."""
    similarities: NDArray[np.float32]
    """(Q, top) cosines."""
    compared: NDArray[np.int64]
    """(Q,) how many crops passed the filters."""


def tiled(keys: Vectors) -> Fixed:
    """(N, K), from -1 to 1 -> (tiles, K, TILE), the order in which the scan reads them."""
    padded = np.pad(np.rint(keys * UNIT).astype(np.int16), ((0, -len(keys) % TILE), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, TILE, keys.shape[1]).transpose(0, 2, 1))


def nearest(
    queries: Fixed,
    gallery: Fixed,
    top: int,
    calibrated: tuple[Vectors, Fixed] | None = None,
    allowed: NDArray[np.bool_] | None = None,
    sketches: Sketches | None = None,
) -> Nearest:
    """`calibrated` is the queries' probes and the gallery's tiled keys; `allowed` (G,) applies to every query.

    Without the gallery's `sketches`, every crop that passes the filters is compared in full.
    """
    tiles = -(-len(gallery) // TILE)
    probes, keys = calibrated or (np.empty((len(queries), 0), np.float32), np.empty((tiles, 0, TILE), np.int16))
    none = np.empty((0, WORDS), np.uint64)
    asked = queries, probes, none if sketches is None else sketch(queries)
    stored = _read_only(gallery), keys, _read_only(none if sketches is None else sketches)
    passing = np.empty(0, bool) if allowed is None else allowed

    shares = min(usable_cores(), len(queries) * gallery.size // _CELLS_PER_THREAD + 1)
    spans = list(pairwise(tiles * share // shares for share in range(shares + 1)))
    rows = np.full((shares, len(queries), top), -1, np.int64)
    scores = np.full(rows.shape, _NOTHING, np.int32)
    compared = np.zeros(rows.shape[:2], np.int64)

    def scan(share: int) -> None:
        _scan(*asked, *stored, passing, *spans[share], rows[share], scores[share], compared[share])

    with ThreadPoolExecutor(shares) as pool:
        others = pool.map(scan, range(1, shares))
        scan(0)
        list(others)
    found, values = np.hstack(list(rows)), np.hstack(list(scores)).astype(np.int64)
    best = np.argsort(-values, axis=1, kind="stable")[:, :top]
    similarities = (np.take_along_axis(values, best, 1) / UNIT**2).clip(-1, 1).astype(np.float32)
    return Nearest(np.take_along_axis(found, best, 1), similarities, compared.sum(axis=0))


def _read_only(array: np.ndarray) -> np.ndarray:
    """As a mapped file is, so that one compiled scan serves both."""
    view = array.view()
    view.flags.writeable = False
    return view


@numba.njit(nogil=True, cache=True, fastmath={"contract"})
def _scan(
    queries: Fixed,
    probes: Vectors,
    query_sketches: Sketches,
    gallery: Fixed,
    keys: Fixed,
    sketches: Sketches,
    allowed: NDArray[np.bool_],
    first_tile: int,
    end_tile: int,
    rows: NDArray[np.int64],
    scores: NDArray[np.int32],
    compared: NDArray[np.int64],
) -> None:
    """Fills `rows` and `scores` (Q, top), best first, and `compared` (Q,)."""
    margins, passed = np.empty(TILE, np.float32), np.empty(TILE + 1, np.uint64)
    tile_keys, floors = np.empty((keys.shape[1], TILE), np.float32), np.empty(TILE, np.float32)
    limits = np.full(len(queries), BITS)
    for tile in range(first_tile, end_tile):
        start = tile * TILE
        _load_tile(keys[tile], allowed[start : start + TILE], len(gallery) - start, tile_keys, floors)
        for query in range(len(queries)):
            count = _filter(probes, query, tile_keys, floors, margins, start, passed)
            compared[query] += count
            if len(sketches):
                count = _sift(query_sketches, query, sketches, limits[query], passed, count)
            for index in range(count):
                score = dot(queries, query, gallery, passed[index])
                if score > scores[query, -1]:
                    _insert(scores[query], rows[query], score, passed[index])
                    limits[query] = most_differing_bits(scores[query, -1])


@numba.njit(inline="always")
def _load_tile(keys: Fixed, allowed: NDArray[np.bool_], left: int, tile_keys: Vectors, floors: Vectors) -> None:
    """`floors` is minus infinity for the crops that no query may have."""
    for term in range(len(keys)):
        for slot in range(TILE):
            tile_keys[term, slot] = keys[term, slot]
    for slot in range(TILE):
        floors[slot] = 0 if slot < left else -np.inf
    for slot in range(len(allowed)):
        floors[slot] = 0 if allowed[slot] else -np.inf


@numba.njit(inline="always")
def _filter(
    probes: Vectors,
    query: int,
    keys: Vectors,
    floors: Vectors,
    margins: Vectors,
    start: int,
    passed: NDArray[np.uint64],
) -> int:
    """Lists in `passed` the rows that the filter keeps, and returns their number."""
    for slot in range(TILE):
        margins[slot] = floors[slot]
    for term in range(len(keys)):
        weight = probes[query, term]
        for slot in range(TILE):
            margins[slot] += weight * keys[term, slot]
    count = np.uint64(0)
    for slot in range(TILE):
        passed[count] = start + slot
        count += np.uint64(margins[slot] >= 0)
    return int(np.int64(count))


@numba.njit(inline="always")
def _sift(own: Sketches, query: int, sketches: Sketches, limit: int, passed: NDArray[np.uint64], count: int) -> int:
    kept = np.uint64(0)
    for index in range(count):
        passed[kept] = row = passed[index]
        kept += np.uint64(differing_bits(own, query, sketches, row) <= limit)
    return int(np.int64(kept))


@numba.njit(inline="always")
def _insert(scores: NDArray[np.int32], rows: NDArray[np.int64], score: np.int32, row: int) -> None:
    place = len(scores) - 1
    while place > 0 and score > scores[place - 1]:
        scores[place], rows[place] = scores[place - 1], rows[place - 1]
        place -= 1
    scores[place], rows[place] = score, row
