"""Reads the Market-style folder that `capture export` writes, whose people keep their uids and labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from airsim_capture import ExportedFolder, InputError, read_csv
from reid.data.files import Entry, data_of_files
from reid.data.market import named_crops
from reid.data.samples import Data, Samples
from reid.data.table import read_table
from reid.data.table_columns import read_columns

TABLE_NAME = "crops.csv"


def read_exported(root: Path, about: ExportedFolder) -> Data:
    """The pictures that are there count, so a folder that was thinned out by hand still works."""
    named, people = list(named_crops(root)), {person.id: person for person in about.people}
    listed = {cells["path"]: (line, cells) for line, cells in read_csv(root / TABLE_NAME, "path")}
    if strays := [it.file for it in named if it.identity not in people or it.file not in listed]:
        raise InputError(f"{root / strays[0]} is not one of the exported crops. Remove it, or export the folder again.")
    columns = read_columns(root / TABLE_NAME, [listed[it.file] for it in named], ("path", "identity", "camera", "role"))
    data = data_of_files(
        root,
        root,
        [Entry(it.file, it.role, people[it.identity].uid, str(it.camera)) for it in named],
        heights_px=columns.pop("pixel_height", None),
        labels={person.uid: person.attributes for person in about.people},
        names={person.uid: person.name for person in about.people},
        columns=columns,
    )
    return _from_export(data, about)


def read_exported_table(path: Path, about: ExportedFolder) -> Data:
    """The export's own table, or one that was made from it and lies beside it."""
    data, prefix = read_table(path), path.resolve().parent.name
    people, uid_of = data.samples.people, {f"{prefix}/{person.id}": person.uid for person in about.people}
    people = replace(people, uids=[uid_of.get(uid, uid) for uid in people.uids])
    return _from_export(replace(data, samples=replace(data.samples, people=people)), about)


def _from_export(data: Data, about: ExportedFolder) -> Data:
    origin = replace(data, synthetic=about.synthetic, control=about.control)
    return replace(origin, nominal_heights=False, renumbered_cameras=True, same_scene=_was_a_grid(data.samples))


def _was_a_grid(crops: Samples) -> bool:
    """Only a grid shows most of its people from the very same azimuth."""
    views = np.unique(np.column_stack([crops.numbers("azimuth_deg").round(2), crops.persons]), axis=0)
    people_by_azimuth = np.unique(views[:, 0], return_counts=True, equal_nan=False)[1]
    return bool(people_by_azimuth.max() > max(1, len(crops.uids) / 2))
