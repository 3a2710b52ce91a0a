"""Adds another data set's crops to a gallery, as wrong answers."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from airsim_capture import ATTRIBUTE_NAMES, UNKNOWN, InputError, Pixels
from reid.data.samples import Data, ImageSource, People, Role, Samples

NO_CAMERA = -1


@dataclass(frozen=True)
class _TwoSources:
    """Rows from 0 are the first's, and those from -1 down the second's."""

    first: ImageSource
    second: ImageSource

    def image(self, row: int) -> Pixels:
        return self.first.image(row) if row >= 0 else self.second.image(~row)

    def content(self, row: int) -> bytes:
        return self.first.content(row) if row >= 0 else self.second.content(~row)


def with_distractors(crops: Samples, other: Data, seen_uids: Collection[str]) -> Samples:
    """`crops`, then the strangers of `other`'s gallery, or of all of it if it names none."""
    offered = other.samples.gallery_or_all()
    extra = offered[~offered.flagged & ~offered.shows([*crops.people.uids, *seen_uids])]
    if not len(extra):
        raise InputError(
            f"--distractors {other.path} has no strangers: its people are in the data itself, or the model has seen "
            "them. Give another data set."
        )
    people = crops.people
    if people.distractor is None:
        attributes = np.vstack([people.attributes, np.full((1, len(ATTRIBUTE_NAMES)), UNKNOWN, np.int8)])
        people = People([*people.uids, "distractor"], [*people.names, "distractor"], attributes, len(people.uids))

    def padded(values: np.ndarray, filler: int | None) -> np.ndarray:
        return np.concatenate([values, np.full(len(extra), filler, values.dtype)])

    return Samples(
        source=_TwoSources(crops.source, extra.source),
        people=people,
        rows=np.concatenate([crops.rows, ~extra.rows]),
        persons=padded(crops.persons, people.distractor),
        cameras=padded(crops.cameras, NO_CAMERA),
        pixel_heights=np.concatenate([crops.pixel_heights, extra.pixel_heights]),
        roles=padded(crops.roles, Role.GALLERY),
        flagged=padded(crops.flagged, False),
        columns={name: padded(column, 0) for name, column in crops.columns.items()},
    )
