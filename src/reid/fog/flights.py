"""What a drone has to send: the crops of a data set, or of a simulator as it is flown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, cycle
from typing import Any

import numpy as np

from airsim_capture import InputError, Patrol, Pixels, SimulatorError, encode_jpeg, encode_png
from reid.data.captured import CapturedImages
from reid.data.files import ImageFiles
from reid.data.samples import Data, Role, Samples

MOST_CROPS_HELD = 20_000
"""By a process that replays them again and again."""

_SENT_AS_STORED = (".jpg", ".jpeg", ".png")
_VIEW = ("distance_m", "altitude_m", "elevation_deg")


@dataclass(frozen=True, slots=True, eq=False)
class Roi:
    """One person in one frame."""

    image: bytes
    geometry: dict[str, Any]
    person: str | None
    """Who it really is. That stays on the drone, which scores the answers by it."""
    uid: str | None
    frame: bytes | None = None
    box: tuple[int, ...] | None = None


def replayed_crops(data: Data) -> Samples:
    """A data set's queries, or all its crops if it has none; never the flagged ones."""
    queries = data.samples.with_role(Role.QUERY)
    offered = queries if len(queries) else data.samples
    if not len(crops := offered[~offered.flagged]):
        raise InputError(f"{data.path} has only flagged crops, so there is nothing to send. Give other data.")
    return crops


def has_frames(crops: Samples) -> bool:
    return isinstance(crops.source, CapturedImages) and "frames" in crops.source.dataset.kept


def replay(crops: Samples, jpeg_quality: int | None = None, with_frames: bool = False) -> Iterator[Roi]:
    """Without a `jpeg_quality` the edge gets exactly the pixels that `reid search` would."""
    source, people = crops.source, crops.people
    view = {name: crops.numbers(name).tolist() for name in _VIEW}
    for index, (row, person) in enumerate(zip(crops.rows.tolist(), crops.persons.tolist(), strict=True)):
        if isinstance(source, ImageFiles) and not jpeg_quality and source.names[row].lower().endswith(_SENT_AS_STORED):
            image = source.content(row)
        else:
            image = _encoded(source.image(row), jpeg_quality)
        geometry: dict[str, Any] = {name: values[index] for name, values in view.items()}
        frame = box = None
        if isinstance(source, CapturedImages):
            dataset = source.dataset
            pose = dataset.column("world_to_camera")[row]
            if pose.any():
                geometry |= {"position_m": -pose[:3, 3] @ pose[:3, :3], "target_m": dataset.column("target_m")[row]}
            if with_frames and (pixels := dataset.layer("frames", row)) is not None:
                frame, box = _encoded(pixels, jpeg_quality), tuple(dataset.column("box_xyxy")[row].tolist())
        name, uid = (None, None) if person == people.distractor else (people.names[person], people.uids[person])
        yield Roi(image, _known(geometry), name, uid, frame, box)


def shared_out(crops: Samples, drones: int, jpeg_quality: int | None, loop: bool) -> list[Iterator[Roi]]:
    """A flight for each drone. Looping ones keep a small data set encoded, and read a large one anew each time."""

    def flight(own: Samples) -> Iterator[Roi]:
        if loop and len(crops) > MOST_CROPS_HELD:
            return chain.from_iterable(replay(own, jpeg_quality) for _ in count())
        return cycle(replay(own, jpeg_quality)) if loop else replay(own, jpeg_quality)

    return [flight(crops[number::drones]) for number in range(drones)]


def fly(
    patrol: Patrol, drone: int, laps: int | None, jpeg_quality: int | None = None, with_frames: bool = False
) -> Iterator[Roi]:
    """Each drone takes a route of its own."""
    for lap in count() if laps is None else range(laps):
        seen = None
        for seen in patrol.lap(drone << 32 | lap, with_frames):
            geometry = {"position_m": seen.position_m, "target_m": seen.target_m}
            yield Roi(
                _encoded(seen.image, jpeg_quality),
                _known(geometry | {name: getattr(seen.view, name) for name in _VIEW}),
                seen.person.name,
                seen.person.uid,
                None if seen.frame is None else _encoded(seen.frame, jpeg_quality),
                tuple(seen.box),
            )
        if seen is None and lap == 0:
            raise SimulatorError("The drone saw nobody clearly in a whole lap. Check the level with `capture doctor`.")


def _encoded(image: Pixels, jpeg_quality: int | None) -> bytes:
    return encode_jpeg(image, jpeg_quality) if jpeg_quality else encode_png(image)


def _known(geometry: dict[str, Any]) -> dict[str, Any]:
    """To the centimetre, without what is NaN."""
    return {name: np.round(it, 2).tolist() for name, it in geometry.items() if math.isfinite(np.sum(it))}
