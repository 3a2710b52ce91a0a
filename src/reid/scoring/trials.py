"""A data set's queries and gallery, ready to be scored."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reid.data.joining import with_distractors
from reid.data.samples import Data, Samples
from reid.scoring.ranking import Exclusion, Labels, Scores, score_blocks, score_embeddings
from reid.scoring.standings import Standings, StandingsRecorder

Marks = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Trial:
    """A protocol, applied to a data set."""

    protocol: str
    description: str
    crops: Samples
    is_query: Marks
    is_gallery: Marks
    exclude: Exclusion = "same_person"
    seen_people: int = 0
    """Left out, because the model was trained or validated on them."""
    flagged_crops: int = 0
    distractors: int = 0
    """The last of `crops`, which come from another data set."""
    upper_bound: bool = False
    """Query and gallery share a scene."""
    gallery_data: str | None = None
    """The name of the other capture that the gallery comes from."""

    @cached_property
    def query(self) -> Samples:
        return self.crops[self.is_query]

    @cached_property
    def gallery(self) -> Samples:
        return self.crops[self.is_gallery]

    def score(self, query: NDArray[np.float32], gallery: NDArray[np.float32]) -> Scores:
        return score_embeddings(query, gallery, *self.labels, exclude=self.exclude)

    def rank(self, blocks: Iterator[NDArray[np.floating]]) -> tuple[Scores, Standings]:
        """From the distances of successive queries."""
        recorder = StandingsRecorder(self.labels, self.exclude, self.crops.people.distractor)
        return score_blocks(recorder.watch(blocks), self.labels, self.exclude), recorder.standings()

    def with_distractors(self, other: Data, seen_uids: Collection[str]) -> "Trial":
        crops = with_distractors(self.crops, other, seen_uids)
        added = len(crops) - len(self.crops)
        return replace(
            self,
            description=f"{self.description} {added:,} crops of {other.name} are added as distractors.",
            crops=crops,
            is_query=np.pad(self.is_query, (0, added), constant_values=False),
            is_gallery=np.pad(self.is_gallery, (0, added), constant_values=True),
            distractors=added,
        )

    @property
    def labels(self) -> Labels:
        return self.query.persons, self.gallery.persons, self.query.cameras, self.gallery.cameras

    def allowed(self, query: int) -> Marks:
        """(G,) the gallery crops that may answer this query."""
        other_camera: Marks = self.gallery.cameras != self.query.cameras[query]
        other_person: Marks = self.gallery.persons != self.query.persons[query]
        return other_camera if self.exclude == "everyone" else other_camera | other_person


def person_and_camera(crops: Samples) -> NDArray[np.int64]:
    return np.unique([crops.persons, crops.cameras], axis=1, return_inverse=True)[1].ravel()
