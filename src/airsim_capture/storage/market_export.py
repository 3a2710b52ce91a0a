"""Writes a folder laid out as Market-1501 is, which torchreid's and fast-reid's loaders read."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.images import decode_rgb, encode_jpeg
from airsim_capture.foundation.names import counted
from airsim_capture.foundation.progress import Progress, no_progress
from airsim_capture.foundation.tables import csv_line, number_cells, write_csv
from airsim_capture.geometry.boxes import Box
from airsim_capture.people.attributes import ATTRIBUTE_NAMES, UNKNOWN
from airsim_capture.storage.crops import around_box
from airsim_capture.storage.export import Exported
from airsim_capture.storage.exported_folder import atomic_folder, check_out_folder
from airsim_capture.storage.folder_export import convert_stretches, write_side_files
from airsim_capture.storage.merging import Merged, Stretch, open_merged
from airsim_capture.storage.splits import Role, choose_queries, choose_test_people, fold_cameras

# Both loaders assert these.
MOST_CAMERAS = 6
MOST_PEOPLE = 1501

JPEG_QUALITY = 95
CROPS_IN_A_JOB = 64
FOLDERS = {Role.TRAIN: "bounding_box_train", Role.QUERY: "query", Role.GALLERY: "bounding_box_test"}
_MEASURES = ("distance_m", "altitude_m", "elevation_deg", "azimuth_deg", "pitch_deg")
_MARKET_CODES = {0: 1, 1: 2, UNKNOWN: "unknown"}


class _Layout(NamedTuple):
    ids: dict[int, int]
    """By row of the people."""
    roles: NDArray[np.uint8]
    cameras: NDArray[np.int32]
    """Both are (N,), for every merged crop."""
    flagged: int


class _Picture(NamedTuple):
    path: str
    source: str
    encoded: Pixels
    window: Box
    box: Box
    table_row: str


def export_market(
    inputs: Sequence[Path],
    out: Path,
    *,
    test_share: float = 0.5,
    most_people: int | None = None,
    overwrite: bool = False,
    partial: bool = False,
    progress: Progress = no_progress,
) -> Exported:
    """Flagged crops are left out, since these loaders could not tell them."""
    check_out_folder(out, overwrite)
    with open_merged(inputs, partial) as merged:
        layout = _lay_out(merged, test_share, most_people)
        counts = {role: int((layout.roles == role).sum()) for role in FOLDERS}
        summary = "; ".join(f"{FOLDERS[role]}: {counted(count, 'crop')}" for role, count in counts.items()) + "."
        if layout.flagged:
            summary += f" Left out {counted(layout.flagged, 'flagged crop')}."
        with atomic_folder(out) as draft:
            _write_pictures(draft, merged, layout, progress)
            _write_attributes(draft / "attributes.csv", merged, layout)
            write_side_files(draft, "market", merged, layout.ids, _describe(summary, layout))
    notes = [summary]
    if len(layout.ids) > MOST_PEOPLE:
        notes.append(
            f"torchreid's and fast-reid's Market loaders refuse more than {MOST_PEOPLE:,} people. For them, export "
            f"with --people {MOST_PEOPLE}, or remove that assertion."
        )
    if test_share and not counts[Role.QUERY]:
        notes.append("There is no query, since no test person was seen by two cameras or in two tracks.")
    repeats = merged.rows_read - len(layout.roles)
    return Exported.of(merged, len(layout.ids), sum(counts.values()), repeats, notes)


def _lay_out(merged: Merged, test_share: float, most_people: int | None) -> _Layout:
    facts = merged.columns("person", "camera", "shot", "flags")
    persons, is_usable = facts["person"], facts["flags"] == 0
    rows = np.unique(persons[is_usable]).tolist()[:most_people]
    if not rows:
        raise InputError(f"Every crop of {merged.sources[0].path} is flagged, which leaves nothing to export.")
    role_of_person = np.zeros(len(merged.people.uids), np.uint8)
    role_of_person[rows] = Role.TRAIN
    role_of_person[list(choose_test_people(merged.people, rows, test_share))] = Role.GALLERY
    roles = role_of_person[persons]
    flagged = int(np.count_nonzero(~is_usable))
    roles[~is_usable] = Role.LEFT_OUT
    cameras = fold_cameras(persons, facts["camera"], MOST_CAMERAS)
    if len(tested := np.flatnonzero(roles == Role.GALLERY)):
        roles[tested[choose_queries(persons[tested], cameras[tested], facts["shot"][tested])]] = Role.QUERY
    return _Layout({row: number for number, row in enumerate(rows, 1)}, roles, cameras, flagged)


def _write_pictures(folder: Path, merged: Merged, layout: _Layout, progress: Progress) -> None:
    for name in FOLDERS.values():
        (folder / name).mkdir()
    with (folder / "crops.csv").open("w", encoding="utf-8", newline="") as table:
        table.write(csv_line(("path", "identity", "camera", "role", "pixel_height", *_MEASURES)) + "\r\n")
        table.writelines(convert_stretches(merged, partial(_read, layout), partial(_convert, folder), progress))


def _read(layout: _Layout, stretch: Stretch) -> Iterator[list[_Picture]]:
    records, source, job = stretch.records, stretch.source, []
    boxes = records["box_xyxy"]
    measures = number_cells([boxes[:, 3] - boxes[:, 1], *(records[name] for name in _MEASURES)])
    facts = zip(stretch.rows, records["person"].tolist(), records["window_xyxy"].tolist(), boxes.tolist(), strict=True)
    for place, (row, person, window, box) in enumerate(facts):
        number = stretch.start + place
        if role := Role(layout.roles[number]):
            identity, camera = layout.ids[person], layout.cameras[number] + 1
            path = f"{FOLDERS[role]}/{identity:04d}_c{camera}s1_{number:06d}_00.jpg"
            table_row = f"{path},{identity},{camera},{role.name.lower()},{measures[place]}\r\n"
            encoded = source.encoded("image", row)
            job.append(_Picture(path, f"{source.path}: crop {row}", encoded, Box(*window), Box(*box), table_row))
        if len(job) == CROPS_IN_A_JOB:
            yield job
            job = []
    yield job


def _convert(folder: Path, job: list[_Picture]) -> str:
    for picture in job:
        image = around_box(decode_rgb(picture.encoded, picture.source), picture.window, picture.box)
        (folder / picture.path).write_bytes(encode_jpeg(image, JPEG_QUALITY))
    return "".join(picture.table_row for picture in job)


def _write_attributes(path: Path, merged: Merged, layout: _Layout) -> None:
    people = merged.people
    rows = (
        [f"{number:04d}", people.names[row], *map(_MARKET_CODES.get, people.attributes[row].tolist())]
        for row, number in layout.ids.items()
    )
    write_csv(path, ("image_index", "name", *ATTRIBUTE_NAMES), rows)


def _describe(summary: str, layout: _Layout) -> str:
    return (
        f"Market-1501's layout, with {counted(len(layout.ids), 'person', 'people')} split between training and "
        f"testing. {summary} Pictures are the person's box with 5% around it, at native size, as JPEG of quality "
        f"{JPEG_QUALITY}. Where there are over {MOST_CAMERAS} cameras, each person's are folded into c1 to "
        f"c{MOST_CAMERAS}. `attributes.csv` has the labels, coded 1 and 2; `crops.csv` has each picture's geometry."
    )
