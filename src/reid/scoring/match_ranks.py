"""The compiled core of ranking: where each query's true matches stand, found without sorting the gallery.

Only the true matches are sorted. They cut the distance axis into gaps, and one pass over the row counts the wrong
answers in each gap. A table of equal-width buckets finds an answer's gap, usually without any search.
"""

import numba
import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Distances = NDArray[np.floating]

# The columns of the table that `rank_matches` fills.
FIRST_RANK, AVERAGE_PRECISION, PRECISION_AT_50, INVERSE_PENALTY, MATCHES = range(5)
COLUMNS = 5
SHORT_LIST = 50


@numba.njit(nogil=True, cache=True)
def rank_matches(
    distances: Distances,
    query_ids: Indices,
    gallery_ids: Indices,
    query_cameras: Indices,
    gallery_cameras: Indices,
    by_identity: Indices,
    identity_starts: Indices,
    keep: NDArray[np.bool_],
    whole_camera: bool,
    table: NDArray[np.float64],
) -> bool:
    """Fill `table` (Q, COLUMNS) from `distances` (Q, G). Returns False on meeting a NaN.

    Identity i owns the gallery positions `by_identity[identity_starts[i]:identity_starts[i + 1]]`, in rising order.
    `keep` is (Q, G), or empty for no filter.
    """
    filtered = keep.size > 0
    gallery_size = distances.shape[1]
    most = np.max(identity_starts[1:] - identity_starts[:-1])
    found, positions = np.empty(most, np.int64), np.empty(most, np.int64)
    values = np.empty(most, distances.dtype)
    wrong_in_gap = np.empty(most + 1, np.int64)
    bucket_starts = np.empty(_bucket_count(most, gallery_size) + 2, np.int32)

    for query in range(len(distances)):
        row, identity, camera = distances[query], query_ids[query], query_cameras[query]
        matches = kept = 0
        nearest, farthest = np.inf, -np.inf
        for slot in range(identity_starts[identity], identity_starts[identity + 1]):
            position = by_identity[slot]
            if gallery_cameras[position] != camera:
                matches += 1
                if not filtered or keep[query, position]:
                    if np.isnan(row[position]):
                        return False
                    nearest, farthest = min(nearest, row[position]), max(farthest, row[position])
                    found[kept] = position
                    kept += 1
        table[query, FIRST_RANK], table[query, MATCHES] = np.inf, matches
        table[query, AVERAGE_PRECISION] = table[query, PRECISION_AT_50] = table[query, INVERSE_PENALTY] = 0.0
        if kept == 0:
            continue

        # A counting sort by bucket puts the matches nearly in order, and leaves each bucket's start behind.
        buckets = _bucket_count(kept, gallery_size)
        span = farthest - nearest
        scale = buckets / span if 1e-300 < span < np.inf else 0.0
        bucket_starts[: buckets + 2] = 0
        for match in range(kept):
            bucket_starts[_bucket(row[found[match]], nearest, scale)] += 1
        total = fullest = 0
        for bucket in range(buckets + 2):
            fullest = max(fullest, bucket_starts[bucket])
            total += bucket_starts[bucket]
            bucket_starts[bucket] = total
        for match in range(kept - 1, -1, -1):
            position = found[match]
            own = _bucket(row[position], nearest, scale)
            bucket_starts[own] -= 1
            positions[bucket_starts[own]], values[bucket_starts[own]] = position, row[position]
        _sort_pairs(values, positions, kept, fullest)

        wrong_in_gap[: kept + 1] = 0
        for position in range(gallery_size):
            value = row[position]
            if value > farthest or gallery_ids[position] == identity:
                continue
            if (whole_camera and gallery_cameras[position] == camera) or (filtered and not keep[query, position]):
                continue
            if np.isnan(value):
                return False
            own = _bucket(value, nearest, scale)
            low, high = np.uint64(bucket_starts[own]), np.uint64(bucket_starts[own + np.uint64(1)])
            while low < high:
                middle = (low + high) >> np.uint64(1)
                if _precedes(values[middle], positions[middle], value, position):
                    low = middle + np.uint64(1)
                else:
                    high = middle
            wrong_in_gap[low] += 1

        rank, precision_sum = 0, 0.0
        for match in range(kept):
            rank += wrong_in_gap[match] + 1
            precision_sum += (match + 1) / rank
            if rank <= SHORT_LIST:
                table[query, PRECISION_AT_50] = precision_sum / min(matches, SHORT_LIST)
        table[query, FIRST_RANK] = wrong_in_gap[0] + 1
        table[query, AVERAGE_PRECISION] = precision_sum / matches
        table[query, INVERSE_PENALTY] = matches / rank if kept == matches else 0.0
    return True


@numba.njit(inline="always")
def _bucket_count(matches: int, gallery_size: int) -> int:
    """Enough buckets that most are empty, yet few enough that clearing them costs less than the row."""
    return min(64 * matches, max(gallery_size // 4, 4 * matches))


@numba.njit(inline="always")
def _bucket(value: float, nearest: float, scale: float) -> np.uint64:
    offset = (value - nearest) * scale
    return np.uint64(np.int64(offset if offset > 0.0 else 0.0))


@numba.njit(inline="always")
def _precedes(value: float, position: int, other_value: float, other_position: int) -> bool:
    return value < other_value or (value == other_value and position < other_position)


@numba.njit(inline="always")
def _sort_pairs(values: Distances, positions: Indices, count: int, reach: int) -> None:
    """Shell-sort the first `count` by value, then position. None is more than `reach` from its place."""
    gap = 1
    while gap < reach // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for start in range(gap, count):
            value, position, slot = values[start], positions[start], start
            while slot >= gap and _precedes(value, position, values[slot - gap], positions[slot - gap]):
                values[slot], positions[slot] = values[slot - gap], positions[slot - gap]
                slot -= gap
            values[slot], positions[slot] = value, position
        gap //= 3
