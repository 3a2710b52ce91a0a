"""Reads tracked boxes in the layouts of MOTChallenge and VisDrone.

Every row starts `frame, track, left, top, width, height`. What follows tells the layout:

    MOT15, and trackers' results    score, x, y, z
    MOT16 and later                 score, class, visibility
    VisDrone                        score, category, truncation, occlusion
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Floats
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.names import tallied
from airsim_capture.geometry.boxes import Box
from airsim_capture.storage.footage.number_table import read_number_table

BOX = np.dtype(
    [
        ("frame", "<i8"),
        ("track", "<i8"),
        ("xyxy", "<i4", (4,)),
        ("visible_fraction", "<f4"),
        ("truncated", "?"),
        ("hidden", "?"),
    ]
)
Boxes = NDArray[np.void]

IGNORED_FROM_SHARE = 0.5
"""As in VisDrone's toolkit, a box is dropped if this much of it lies in ignored regions."""
FARTHEST_EDGE_PX = 2**20
_ROW = "frame, track, left, top, width, height, and what MOT or VisDrone add"
_PERSON_CLASSES = {"MOT": (1, 2, 7), "VisDrone": (1, 2)}
_SCORE, _CLASS = 6, 7
_HEADER_PATTERNS = ("fr|im|^f", "id|track|obj|target", "^(?!.*c(ent|x|$)).*(x|left|^l)", "y|top|^t", "w", "h")


@dataclass
class Tracks:
    layout: str
    boxes: Boxes
    """Sorted by frame, and then by track."""
    counts_from_zero: bool
    """Some row, of whatever class, is in frame 0."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows, by the reason."""

    def leave_out(self, unwanted: NDArray[np.bool_], reason: str) -> None:
        if count := int(unwanted.sum()):
            self.left_out[reason] = self.left_out.get(reason, 0) + count
            self.boxes = self.boxes[~unwanted]

    def clip_to(self, frame: Box) -> None:
        edges = self.boxes["xyxy"]
        np.clip(edges, 0, (frame.right, frame.bottom) * 2, out=edges)
        self.boxes["truncated"] |= (edges == frame).any(axis=1)
        self.leave_out(_areas(edges) == 0, "outside the frame")

    def thin(self, every: int) -> None:
        """Each track keeps its first box, however short it is."""
        order = np.argsort(self.boxes["track"], kind="stable")
        tracks = self.boxes["track"][order]
        unwanted = np.empty(len(order), bool)
        unwanted[order] = (np.arange(len(order)) - tracks.searchsorted(tracks)) % every != 0
        self.leave_out(unwanted, "passed over by --every")


def read_tracks(path: Path, classes: Collection[int] = ()) -> Tracks:
    """The boxes of people, or of the given classes."""
    table = read_number_table(path, _ROW)
    _check_columns(path, table.rows, table.header)
    rows, order = table.rows, np.lexsort((table.rows[:, 1], table.rows[:, 0]))
    for column in rows.T:  # In place, since the table is the largest thing that an import holds.
        column[:] = column[order]
    layout = "VisDrone" if _is_visdrone(rows) else "MOT"
    tracks = Tracks(layout, _as_boxes(rows, layout), bool(rows[0, 0] == 0))
    ignored = rows[:, _SCORE] == 0 if rows.shape[1] > _SCORE else np.zeros(len(rows), bool)
    is_region = ignored & (rows[:, _CLASS] == 0) if layout == "VisDrone" else np.zeros(len(rows), bool)
    regions = tracks.boxes[is_region]
    reasons: dict[str, Any] = {
        "marked as ignored": ignored,
        "of other classes": ~_is_person(path, rows, layout, ignored, classes),
        "without a track": rows[:, 1] < 0,
        "without area": (rows[:, 4:6] <= 0).any(axis=1),
    }
    kept = np.ones(len(rows), bool)
    for reason, unwanted in reasons.items():
        tracks.leave_out(unwanted[kept], reason)
        kept &= ~unwanted
    tracks.leave_out(_in_regions(tracks.boxes, regions), "inside ignored regions")
    _drop_repeats(tracks)
    if not len(tracks.boxes):
        raise InputError(f"{path} has no usable box: {tallied(tracks.left_out)}. {_mend(rows, tracks)}")
    return tracks


def _mend(rows: Floats, tracks: Tracks) -> str:
    if "without a track" in tracks.left_out:
        return "These are detections. Run a tracker on them first."
    if "of other classes" in tracks.left_out:
        return f"Its classes are {_listed(rows[:, _CLASS])}. Name those of people with --classes."
    return f"A row is {_ROW}; a score of 0 marks it as ignored."


def _listed(classes: Floats) -> str:
    return ", ".join(f"{number:g}" for number in np.unique(classes)[:20])


def _check_columns(path: Path, rows: Floats, header: list[str]) -> None:
    if rows.shape[1] < len(_HEADER_PATTERNS):
        raise InputError(f"{path} has only {rows.shape[1]} columns. A row is {_ROW}.")
    for name, pattern in zip(header, _HEADER_PATTERNS, strict=False):
        if not re.search(pattern, name):
            raise InputError(f"{path} has the column {name!r:.40} out of place. A row is {_ROW}.")
    if (rows[:, :2] % 1).any() or rows[:, 0].min() < 0:
        raise InputError(f"{path}: frames and tracks must be whole numbers, and frames not negative. A row is {_ROW}.")
    if rows.shape[1] == 8 and np.isin(rows[:, 4], (0, 1)).all():
        raise InputError(f"{path} holds VisDrone's detections in one picture, without tracks. Use its MOT or VID set.")
    if 0 < rows[:, 4:6].max() <= 1:
        raise InputError(f"{path} gives boxes as shares of the frame. Multiply them by its width and height.")


def _is_visdrone(rows: Floats) -> bool:
    """Where MOT has ten columns, the last three are -1 or a place in the world."""
    return bool(
        rows.shape[1] == 10 and np.isin(rows[:, _CLASS], range(12)).all() and np.isin(rows[:, 8:], (-1, 0, 1, 2)).all()
    )


def _as_boxes(rows: Floats, layout: str) -> Boxes:
    boxes = np.zeros(len(rows), BOX)
    boxes["frame"], boxes["track"], boxes["visible_fraction"] = rows[:, 0], rows[:, 1], np.nan
    near, far = np.rint(rows[:, 2:4]), np.rint(rows[:, 2:4] + rows[:, 4:6])
    boxes["xyxy"] = np.hstack([near, np.maximum(far, near + 1)]).clip(-FARTHEST_EDGE_PX, FARTHEST_EDGE_PX)
    if layout == "VisDrone":
        boxes["truncated"], boxes["hidden"] = rows[:, 8] > 0, rows[:, 9] == 2
    elif rows.shape[1] == 9 and rows[:, 8].min() >= 0 and 0 < rows[:, 8].max() <= 1 and rows[:, _CLASS].min() > 0:
        boxes["visible_fraction"] = rows[:, 8]
    return boxes


def _is_person(
    path: Path, rows: Floats, layout: str, ignored: NDArray[np.bool_], classes: Collection[int]
) -> NDArray[np.bool_]:
    found = rows[:, _CLASS] if rows.shape[1] > _CLASS else np.full(len(rows), -1.0)
    is_in_world = rows.shape[1] == 10 and bool((rows[:, _CLASS:9] % 1).any())
    if is_in_world or (found < 0).all():
        if classes:
            raise InputError(f"{path} gives no classes. Leave out --classes.")
        return np.ones(len(rows), bool)
    if not classes and (found[~ignored] == 0).any():
        # Neither MOT nor VisDrone tracks a class 0, so these are a detector's own numbers.
        if found[~ignored].any():
            raise InputError(
                f"{path} numbers its classes ({_listed(found)}) as neither MOT nor VisDrone does. Name those of people "
                "with --classes: 0 for a detector trained on COCO."
            )
        classes = (0,)
    return np.isin(found, list(classes or _PERSON_CLASSES[layout]))


def _in_regions(boxes: Boxes, regions: Boxes) -> NDArray[np.bool_]:
    inside = np.zeros(len(boxes), bool)
    frames, starts = np.unique(regions["frame"], return_index=True)
    box_frames = np.ascontiguousarray(boxes["frame"])
    for frame, own in zip(frames, np.split(regions["xyxy"], starts[1:]), strict=False):
        first, last = box_frames.searchsorted((frame, frame + 1))
        edges = boxes["xyxy"][first:last, None].astype(np.int64)
        shared = np.clip(own, edges[..., (0, 1, 0, 1)], edges[..., (2, 3, 2, 3)])
        enough = IGNORED_FROM_SHARE * _areas(edges[:, 0])
        inside[first:last] = _areas(shared).max(axis=1) >= enough
        for row in np.flatnonzero(~inside[first:last] & (_areas(shared).sum(axis=1) >= enough)):
            inside[first + row] = _area_of_union(shared[row]) >= enough[row]
    return inside


def _areas(edges: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((edges[..., 2:] - edges[..., :2]).prod(axis=-1))


def _area_of_union(edges: NDArray[Any]) -> int:
    across, down = np.unique(edges[:, ::2]), np.unique(edges[:, 1::2])
    covered = np.zeros((len(down) - 1, len(across) - 1), bool)
    for box in edges:
        covered[slice(*down.searchsorted(box[1::2])), slice(*across.searchsorted(box[::2]))] = True
    return int(np.diff(down) @ covered @ np.diff(across))


def _drop_repeats(tracks: Tracks) -> None:
    def follows_its_like(*fields: str) -> NDArray[np.bool_]:
        is_like = np.arange(len(tracks.boxes)) > 0
        for name in fields:
            column = tracks.boxes[name]
            is_like[1:] &= (column[1:] == column[:-1]).all(axis=tuple(range(1, column.ndim)))
        return is_like

    tracks.leave_out(follows_its_like("frame", "track", "xyxy"), "repeated")
    # Nothing tells which of the two shows the person.
    second = follows_its_like("frame", "track")
    tracks.leave_out(second | np.roll(second, -1), "of a track that is in two places at once")
