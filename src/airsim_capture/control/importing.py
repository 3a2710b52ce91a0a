"""Cuts every tracked box out of real footage, into a capture folder."""

import hashlib
import math
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from airsim_capture.control.roi import HIDDEN_BELOW, exposure_flags
from airsim_capture.foundation.atomic import writing_to
from airsim_capture.foundation.cores import usable_cores
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.images import encode_png
from airsim_capture.foundation.names import counted, file_stem
from airsim_capture.foundation.ordered import map_in_order
from airsim_capture.foundation.progress import Progress, no_progress
from airsim_capture.geometry.boxes import WINDOW_MARGIN, WINDOW_MARGIN_PX, Box
from airsim_capture.storage.crop_files import write_layers
from airsim_capture.storage.folder_writer import FolderWriter, hold_folder
from airsim_capture.storage.footage.frames import Frame, Matching, Pictures, Video
from airsim_capture.storage.footage.identities import Cast, cast_tracks
from airsim_capture.storage.footage.telemetry import Telemetry, read_telemetry
from airsim_capture.storage.footage.tracks import Boxes, Tracks, read_tracks
from airsim_capture.storage.header import Footage
from airsim_capture.storage.journal import blank_entries, seal_entries
from airsim_capture.storage.records import BoxSource, Flag, Records, count_flags, shot_id

MOST_THREADS = 8
"""Each holds a few whole frames, and more would only wait for the decoder."""


@dataclass(frozen=True)
class ImportOptions:
    boxes: Path
    telemetry: Path | None = None
    identities: Path | None = None
    every: int = 1
    classes: Collection[int] = ()
    first_frame: int | None = None
    """The number that the boxes give the first frame: by default 1, or 0 if they have a frame 0."""
    frames_by: Matching | None = None
    fps: float | None = None
    ground_m: float | None = None
    threads: int | None = None


@dataclass(frozen=True)
class Imported:
    layout: str
    first_frame: int
    people: int
    tracks: int
    crops: int
    already_there: int
    lost: int
    """Boxes whose frames could not be read."""
    left_out: dict[str, int]
    flagged: dict[str, int]
    altitude_m: tuple[float, float] | None
    pitch_deg: tuple[float, float] | None
    """The least and the greatest that are known."""
    notes: list[str]


def import_footage(source: Path, out: Path, options: ImportOptions, progress: Progress = no_progress) -> Imported:
    """Run again, it takes only the crops that are missing."""
    tracks = read_tracks(options.boxes, options.classes)
    telemetry = read_telemetry(options.telemetry, options.ground_m) if options.telemetry else None
    first_frame = int(not tracks.counts_from_zero) if options.first_frame is None else options.first_frame
    tracks.leave_out(tracks.boxes["frame"] < first_frame, "before the first frame")
    indices = (np.unique(tracks.boxes["frame"]) - first_frame).tolist()
    with closing(Pictures(source, indices, options.frames_by) if source.is_dir() else Video(source)) as frames:
        if telemetry and not telemetry.by_frame and isinstance(frames, Pictures) and not options.fps:
            raise InputError(f"{options.telemetry} goes by time, and pictures have none. Pass --fps.")
        cast = _choose_boxes(tracks, frames, options)
        footage = _describe(frames, tracks.boxes, cast, telemetry, first_frame, options)
        with hold_folder(out) as writer:
            writer.enrol_footage(footage, cast.people)
            cutter = _Cutter(writer, frames, cast, telemetry, first_frame, options)
            already_there = cutter.cut_all(tracks.boxes, progress)
            folder = writer.finish_footage()
        lost = footage.crops - len(folder)
        if not len(folder):
            raise InputError(f"{frames.explain_loss()} No box of {options.boxes} lies in a frame that was read.")
        notes = [*cast.notes, *([telemetry.note] if telemetry and telemetry.note else [])]
        if lost:
            notes.append(f"{frames.explain_loss()} Kept {counted(len(folder), 'crop')}; {lost:,} more are lost.")
    facts = folder.columns("flags", "altitude_m", "pitch_deg")
    unknown = int((np.isnan(facts["altitude_m"]) & np.isnan(facts["pitch_deg"])).sum())
    if telemetry and unknown and not telemetry.note:
        notes.append(f"{options.telemetry} says nothing of the moments of {counted(unknown, 'crop')}.")
    return Imported(
        *(tracks.layout, first_frame, len(cast.people), len(cast.rows), len(folder), already_there, lost),
        *(tracks.left_out, count_flags(facts["flags"]), _span(facts, "altitude_m"), _span(facts, "pitch_deg"), notes),
    )


def _choose_boxes(tracks: Tracks, frames: Video | Pictures, options: ImportOptions) -> Cast:
    tracks.clip_to(frames.size)
    if tracks.left_out.get("outside the frame", 0) >= len(tracks.boxes):
        raise InputError(
            f"Most boxes of {options.boxes} lie outside the {frames.size.width}x{frames.size.height} frames of "
            f"{frames.path}, or before the first. Give the footage at the size at which it was tracked."
        )
    # Before thinning, which would hide that two tracks overlap in time.
    cast = cast_tracks(tracks.boxes, frames.name, frames.digest, options.identities)
    tracks.thin(options.every)
    return cast


def _describe(
    frames: Video | Pictures,
    boxes: Boxes,
    cast: Cast,
    telemetry: Telemetry | None,
    first_frame: int,
    options: ImportOptions,
) -> Footage:
    people = [person.uid for person in cast.people]
    inputs = hashlib.blake2b(repr((people, cast.rows, first_frame, options.frames_by, options.fps)).encode())
    for array in (boxes, *((telemetry.at, telemetry.altitude_m, telemetry.pitch_deg) if telemetry else ())):
        inputs.update(array.view(np.uint8).data)
    return Footage(
        video=frames.name,
        video_digest=frames.digest,
        width=frames.size.width,
        height=frames.size.height,
        every=options.every,
        inputs_digest=inputs.hexdigest()[:12],
        crops=len(boxes),
    )


def _span(facts: Records, name: str) -> tuple[float, float] | None:
    known = facts[name][~np.isnan(facts[name])]
    return (float(known.min()), float(known.max())) if len(known) else None


class _Cutter:
    def __init__(
        self,
        writer: FolderWriter,
        frames: Video | Pictures,
        cast: Cast,
        telemetry: Telemetry | None,
        first_frame: int,
        options: ImportOptions,
    ) -> None:
        self._writer, self._frames, self._cast, self._telemetry = writer, frames, cast, telemetry
        self._first_frame, self._options = first_frame, options
        self._stems = [file_stem(person.name) for person in cast.people]
        self._blank = blank_entries(1)
        self._blank["box_source"], self._blank["place_key"] = BoxSource.GIVEN, f"video/{frames.digest}"

    def cut_all(self, boxes: Boxes, progress: Progress) -> int:
        """Returns how many of the crops were there already."""
        wanted = boxes
        if not self._writer.is_empty:
            shots = (self._shot(box["track"], box["frame"]) for box in boxes)
            wanted = boxes[~self._writer.holds(np.fromiter(shots, np.int64))]
        indices, starts = np.unique(wanted["frame"] - self._first_frame, return_index=True)
        ends = np.append(starts[1:], len(wanted))

        def cut(frame: Frame) -> tuple[bytes, int]:
            place = indices.searchsorted(frame.index)
            return self._cut(frame, wanted[starts[place] : ends[place]]), int(ends[place] - starts[place])

        threads = self._options.threads or min(usable_cores(), MOST_THREADS)
        results = map_in_order(cut, self._frames.read(indices.tolist()), threads)
        with progress("Importing", len(wanted)) as advance, closing(results):
            for entries, count in results:
                self._writer.journal([entries])
                advance(count)
        return len(boxes) - len(wanted)

    def _cut(self, frame: Frame, boxes: Boxes) -> bytes:
        """Writes the crops of one frame, and returns their journal entries."""
        size, number = self._frames.size, frame.index + self._first_frame
        windows = [Box(*box).grown(WINDOW_MARGIN, WINDOW_MARGIN_PX).clipped(size) for box in boxes["xyxy"].tolist()]
        if (images := frame.cut(windows, size)) is None:
            return b""
        tracks, files = boxes["track"].tolist(), list(map(encode_png, images))
        keys = [f"t{track:04d}_f{number:06d}" for track in tracks]
        rows = [self._cast.rows[track] for track in tracks]
        with writing_to(self._writer.path):
            for row, key, content in zip(rows, keys, files, strict=True):
                write_layers(self._writer.path, self._stems[row], key, {"image": content})
        entries = self._blank.repeat(len(boxes))
        entries["person"], entries["view_key"], entries["track"], entries["video_frame"] = rows, keys, tracks, number
        entries["shot"] = [self._shot(track, number) for track in tracks]
        entries["camera_key"] = [f"video/{self._frames.digest}/{self._cast.cameras[track]}" for track in tracks]
        entries["window_xyxy"], entries["box_xyxy"] = windows, boxes["xyxy"]
        entries["visible_fraction"] = boxes["visible_fraction"]
        is_hidden = boxes["hidden"] | (boxes["visible_fraction"] < HIDDEN_BELOW)
        sight = boxes["truncated"] * Flag.TRUNCATED.value + is_hidden * Flag.HIDDEN.value
        entries["flags"] = sight + [exposure_flags(image).value for image in images]
        altitude_m, entries["pitch_deg"] = self._camera_at(frame)
        entries["altitude_m"] = entries["planned_altitude_m"] = altitude_m
        return seal_entries(entries, files)

    def _shot(self, track: int, frame_number: int) -> int:
        return shot_id(f"video/{self._frames.digest}/{track}", str(frame_number - self._first_frame))

    def _camera_at(self, frame: Frame) -> tuple[float, float]:
        telemetry, fps = self._telemetry, self._options.fps
        if not telemetry:
            return math.nan, math.nan
        if not telemetry.by_frame:
            return telemetry.read_at(frame.index / fps if fps else frame.time_s)
        counts_from_zero = telemetry.at[0] == 0 and self._options.first_frame is None
        return telemetry.read_at(frame.index + (0 if counts_from_zero else self._first_frame))
