"""Re-ranking by k-reciprocal neighbours (Zhong et al., 2017), in sparse arrays and blocks.

The usual code holds several dense N x N matrices, over all queries and gallery crops. Here memory grows only with N.
"""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from reid.scoring.distances import distance_blocks

NEIGHBOURS = 20
"""k1"""
BLENDED = 6
"""k2"""
ORIGINAL_WEIGHT = 0.3
"""lambda"""

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]


class Reranker:
    """Takes unit embeddings (N, D) of every crop, once each, and which of them are queries and gallery."""

    def __init__(self, embeddings: Floats, is_query: NDArray[np.bool_], is_gallery: NDArray[np.bool_]) -> None:
        self._embeddings = embeddings = np.ascontiguousarray(embeddings, np.float32)
        self._queries, self._gallery = np.flatnonzero(is_query), embeddings[is_gallery]
        neighbours, self._farthest = _neighbours(embeddings, min(NEIGHBOURS + 1, len(embeddings)))
        members = _expanded_sets(neighbours)
        weights = _weights(embeddings, self._farthest, members.indptr, members.indices)
        encodings = csr_array((weights, members.indices, members.indptr), shape=members.shape)
        blend = _links(neighbours[:, :BLENDED])
        self._encodings = (blend @ encodings / min(BLENDED, len(embeddings))).astype(np.float32)
        self._holders = self._encodings[np.flatnonzero(is_gallery)].tocsc()

    def distance_blocks(self, queries: NDArray[Any] | slice = slice(None)) -> Iterator[NDArray[np.floating]]:
        """(rows, G) blocks for successive queries. Each block overwrites the one before."""
        chosen, holders = self._queries[queries], self._holders
        for block in distance_blocks(self._embeddings[chosen], self._gallery):
            crops, chosen = chosen[: len(block)], chosen[len(block) :]
            own = self._encodings[crops]
            _mix(block, self._farthest[crops], own.indptr, own.indices, own.data, holders.indptr, holders.indices,
                 holders.data)  # fmt: skip
            yield block


def _neighbours(embeddings: Floats, count: int) -> tuple[Integers, Floats]:
    """Each crop's nearest, itself first; and its greatest squared distance, by which its others are divided."""
    neighbours, farthest = np.empty((len(embeddings), count), np.int64), np.empty(len(embeddings), np.float32)
    start = 0
    for block in distance_blocks(embeddings, embeddings):
        rows = slice(start, start + len(block))
        farthest[rows] = np.maximum(2 + 2 * block.max(axis=1), 1e-6)
        block[np.arange(len(block)), np.arange(start, rows.stop)] = -np.inf
        _smallest(block, neighbours[rows])
        start = rows.stop
    return neighbours, farthest


def _links(neighbours: Integers) -> csr_array:
    crops, count = neighbours.shape
    ones = np.ones(neighbours.size, np.float32)
    return csr_array((ones, neighbours.flatten(), count * np.arange(crops + 1)), shape=(crops, crops))


def _expanded_sets(neighbours: Integers) -> csr_array:
    """A crop's mutual neighbours, with each one's own closest mutual neighbours if over 2/3 of those are among them."""
    wide, narrow = (it.multiply(it.T).tocsr() for it in map(_links, (neighbours, neighbours[:, : NEIGHBOURS // 2 + 1])))
    shared = (wide @ narrow.T).multiply(wide)
    adopted = 3 * shared > 2 * (wide @ diags_array(narrow.sum(axis=1)))
    return (wide + adopted.astype(np.float32) @ narrow).tocsr()


@numba.njit(nogil=True, cache=True)
def _smallest(distances: NDArray[np.floating], found: Integers) -> None:
    """Fills each row of `found` with the positions of the row's smallest, in order; ties go by position."""
    last = found.shape[1] - 1
    values = np.empty(last + 1, distances.dtype)
    for row in range(len(distances)):
        values[:] = np.inf
        for position in range(distances.shape[1]):
            value, place = distances[row, position], last
            if value < values[last]:
                while place > 0 and value < values[place - 1]:
                    values[place], found[row, place] = values[place - 1], found[row, place - 1]
                    place -= 1
                values[place], found[row, place] = value, position


@numba.njit(nogil=True, cache=True, fastmath=True)
def _weights(embeddings: Floats, farthest: Floats, starts: Integers, members: Integers) -> Floats:
    """exp(-distance) for each member of each set, summing to 1 over the set."""
    weights = np.empty(len(members), np.float32)
    for crop in range(len(embeddings)):
        for slot in range(starts[crop], starts[crop + 1]):
            member, similarity = members[slot], np.float32(0)
            for column in range(embeddings.shape[1]):
                similarity += embeddings[crop, column] * embeddings[member, column]
            weights[slot] = np.exp(-(2 - 2 * similarity) / farthest[crop])
        weights[starts[crop] : starts[crop + 1]] /= weights[starts[crop] : starts[crop + 1]].sum()
    return weights


@numba.njit(nogil=True, cache=True)
def _mix(
    block: NDArray[np.floating],
    farthest: Floats,
    starts: Integers,
    members: Integers,
    weights: Floats,
    holder_starts: Integers,
    holders: Integers,
    holder_weights: Floats,
) -> None:
    """Turns minus the similarities in `block` into the mix of Jaccard and original distances."""
    overlaps = np.empty(block.shape[1], np.float32)
    for query in range(len(block)):
        overlaps[:] = 0
        for slot in range(starts[query], starts[query + 1]):
            for held in range(holder_starts[members[slot]], holder_starts[members[slot] + 1]):
                overlaps[holders[held]] += min(weights[slot], holder_weights[held])
        jaccard, original = 1 - overlaps / (2 - overlaps), (2 + 2 * block[query]) / farthest[query]
        block[query] = (1 - ORIGINAL_WEIGHT) * jaccard + ORIGINAL_WEIGHT * original
