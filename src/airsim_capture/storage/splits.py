"""Splits a data set by person, and the test people's crops into queries and a gallery, as Market-1501 does."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.storage.crops import People


class Role(IntEnum):
    LEFT_OUT = 0
    TRAIN = 1
    QUERY = 2
    GALLERY = 3


def choose_test_people(people: People, rows: list[int], test_share: float) -> set[int]:
    """Among `rows`. A split that the data prescribes is kept; the rest follows from the uids."""
    free = sorted(
        (row for row in rows if not people.splits[row]), key=lambda row: stable_seed("test", people.uids[row])
    )
    prescribed = {row for row in rows if people.splits[row] not in ("", "train")}
    return prescribed.union(free[: round(test_share * len(free))])


def fold_cameras(persons: NDArray[np.int32], cameras: NDArray[np.int32], most: int) -> NDArray[np.int32]:
    """Numbers below `most`. Crops of one person and one camera still share one, so they are never matched."""
    if cameras.max() < most:
        return cameras
    # Counted for each person, as few of their cameras as possible fall together.
    pairs, pair_of_crop = np.unique(persons.astype(np.int64) << 32 | cameras, return_inverse=True)
    owners = pairs >> 32
    return np.asarray((np.arange(len(pairs)) - owners.searchsorted(owners) + owners) % most, np.int32)[pair_of_crop]


def choose_queries(
    persons: NDArray[np.int32], cameras: NDArray[np.int32], shots: NDArray[np.int64]
) -> NDArray[np.intp]:
    """One crop of each person from each camera that keeps another, so that every query has a match elsewhere.

    Someone with one crop from each of several cameras gives one query. Shot ids are as good as random, and choose.
    """
    order = np.lexsort((shots, cameras, persons))
    pairs = persons[order].astype(np.int64) << 32 | cameras[order]
    pairs, starts, sizes = np.unique(pairs, return_index=True, return_counts=True)
    _, first_pairs, owners, cameras_each = np.unique(pairs >> 32, True, True, True)
    is_query = sizes > 1
    is_query[first_pairs[np.bincount(owners, is_query) == 0]] = True
    return np.asarray(order[starts[is_query & (cameras_each[owners] > 1)]])
