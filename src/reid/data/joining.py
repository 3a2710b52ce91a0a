"""Puts the crops of two data sets side by side. Equal uids are one person, and equal camera keys one camera."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_NAMES, UNKNOWN, InputError, Pixels, clashing_label
from reid.data.captured import CapturedImages
from reid.data.samples import Data, ImageSource, Integers, People, Samples

NO_CAMERA = -1
_NOBODY = People(["distractor"], ["distractor"], np.full((1, len(ATTRIBUTE_NAMES)), UNKNOWN, np.int8), 0)


@dataclass(frozen=True, eq=False)
class _TwoSources:
    sources: tuple[ImageSource, ImageSource]
    rows: Integers
    first_count: int

    def image(self, row: int) -> Pixels:
        return self.sources[int(row >= self.first_count)].image(int(self.rows[row]))

    def content(self, row: int) -> bytes:
        return self.sources[int(row >= self.first_count)].content(int(self.rows[row]))


def joined(first: Samples, second: Samples) -> Samples:
    """The first's people keep their rows, and its columns are kept. Cameras stay as they are."""
    people, rows = _all_people(first.people, second.people)

    def both(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(first, name), getattr(second, name)])

    return Samples(
        source=_TwoSources((first.source, second.source), both("rows"), len(first)),
        people=people,
        rows=np.arange(len(first) + len(second)),
        persons=np.concatenate([first.persons, rows[second.persons]]),
        **{name: both(name) for name in ("cameras", "pixel_heights", "roles", "flagged")},
        columns={name: np.concatenate([it, np.zeros(len(second), it.dtype)]) for name, it in first.columns.items()},
    )


def with_distractors(crops: Samples, other: Data, seen_uids: Collection[str]) -> Samples:
    """`crops`, then the strangers of `other`'s gallery, or of all of it if it names none."""
    offered = other.samples.gallery_or_all()
    extra = offered[~offered.flagged & ~offered.shows([*crops.people.uids, *seen_uids])]
    if not len(extra):
        raise InputError(
            f"--distractors {other.path} has no strangers: its people are in the data itself, or the model has seen "
            "them. Give another data set."
        )
    nobody = np.zeros(len(extra), np.int64)
    return joined(crops, replace(extra, people=_NOBODY, persons=nobody, cameras=nobody + NO_CAMERA))


def camera_keys(crops: Samples) -> NDArray[np.str_]:
    """(N,)"""
    if not isinstance(source := crops.source, CapturedImages):
        return crops.columns["camera"].astype(str)
    _, firsts, camera_of_crop = np.unique(crops.cameras, return_index=True, return_inverse=True)
    return np.array([source.camera_key(row) for row in crops.rows[firsts].tolist()], str)[camera_of_crop]


def _all_people(first: People, second: People) -> tuple[People, Integers]:
    """With the row there of each of the second's."""
    row_of = {uid: row for row, uid in reversed(list(enumerate(first.uids)))}
    if first.distractor is not None and second.distractor is not None:
        row_of[second.uids[second.distractor]] = first.distractor
    added: list[int] = []
    for row, uid in enumerate(second.uids):
        if uid not in row_of:
            row_of[uid] = len(first.uids) + len(added)
            added.append(row)
        elif row_of[uid] < len(first.uids) and (
            clash := clashing_label(first.attributes[row_of[uid]], second.attributes[row])
        ):
            raise InputError(
                f"The two data sets differ on {uid}'s {clash}, so it is not one person in one outfit. "
                "Mend the labels, or give different people different names."
            )
    people = People(
        uids=[*first.uids, *(second.uids[row] for row in added)],
        names=[*first.names, *(second.names[row] for row in added)],
        attributes=np.vstack([first.attributes, second.attributes[added]]),
        distractor=first.distractor if second.distractor is None else row_of[second.uids[second.distractor]],
    )
    return people, np.array([row_of[uid] for uid in second.uids])
