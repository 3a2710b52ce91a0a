"""The one flight that every placement of the traffic report is given."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from airsim_capture import InputError, Patrol, Progress, no_progress
from reid.data.samples import Data
from reid.fog.flights import Roi, fly, has_frames, replay, replayed_crops
from reid.models.interface import Model
from reid.search.acceptance import load_acceptance
from reid.search.building import crop_digest
from reid.search.index import Index

_ALL_SEEN = "The model was trained or calibrated on everyone in the flight, so a score would flatter it. Fly others."


@dataclass(frozen=True)
class Flight:
    name: str
    rois: list[Roi]
    notes: list[str]

    @property
    def has_frames(self) -> bool:
        return all(roi.frame for roi in self.rois)


def people_seen_by(model: Model, index: Index) -> frozenset[str]:
    fits = (index.header.acceptance or load_acceptance(model), index.header.calibration)
    return model.seen_uids.union(*(fit.uids for fit in fits if fit))


def replayed(data: Data, index: Index, seen_uids: Collection[str], count: int, jpeg_quality: int) -> Flight:
    """A random sample, without the crops that are themselves in the index."""
    offered = replayed_crops(data)
    if not len(unseen := offered[~offered.shows(seen_uids)]):
        raise InputError(f"{data.path}: {_ALL_SEEN}")
    chosen: list[int] = []
    order = np.random.default_rng(0).permutation(len(unseen))
    for some in np.array_split(order, -(-len(order) // 500)):
        digests = [crop_digest(unseen.source.content(row)) for row in unseen.rows[some].tolist()]
        indexed = index.holds(digests)
        chosen += [crop for crop, digest in zip(some.tolist(), digests, strict=True) if digest not in indexed]
        if len(chosen) >= count:
            break
    if not chosen:
        raise InputError(f"Every crop of {data.path} is in {index.path}, and would match itself. Replay other views.")
    notes = _left_out(len(offered.uids) - len(unseen.uids))
    if not has_frames(unseen):
        notes.append("The data has no frames, so that placement is left out. Capture with --keep frames, or fly --sim.")
    return Flight(data.name, list(replay(unseen[np.array(chosen[:count])], jpeg_quality, with_frames=True)), notes)


def flown(
    patrol: Patrol,
    name: str,
    seen_uids: Collection[str],
    count: int,
    jpeg_quality: int,
    progress: Progress = no_progress,
) -> Flight:
    if not (unseen := [person for person in patrol.people if person.uid not in seen_uids]):
        raise InputError(_ALL_SEEN)
    rois = []
    with progress("Drawing frames", count) as advance:
        for roi in islice(fly(replace(patrol, people=unseen), 0, None, jpeg_quality, with_frames=True), count):
            rois.append(roi)
            advance(1)
    return Flight(f"a flight in the simulator {name}", rois, _left_out(len(patrol.people) - len(unseen)))


def _left_out(people: int) -> list[str]:
    return [f"Left out {people:,} people whom the model was trained or calibrated on."] if people else []
