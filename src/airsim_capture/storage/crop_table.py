"""A capture folder's `manifest.csv`: each crop's file, labels and camera, for tools that read tables."""

from collections.abc import Iterator

import numpy as np

from airsim_capture.foundation.tables import write_csv
from airsim_capture.people.attributes import ATTRIBUTE_NAMES
from airsim_capture.storage.folder import CaptureFolder
from airsim_capture.storage.records import VIEW_COLUMNS, BoxSource, Flag, Records

TABLE_NAME = "manifest.csv"
DECIMALS = 6

_EDGES = ("left", "top", "right", "bottom")
_HEADER = (
    *("file", "name", "uid", "box_source", "flags", *ATTRIBUTE_NAMES),
    *(f"{box}_{edge}" for box in ("window", "box") for edge in _EDGES),
    *(*VIEW_COLUMNS, "visible_fraction", "focal_px", "center_x_px", "center_y_px"),
    *(f"world_to_camera_{row}{column}" for row in range(3) for column in range(4)),
)


def write_crop_table(folder: CaptureFolder) -> None:
    write_csv(folder.path / TABLE_NAME, _HEADER, _rows(folder))


def _rows(folder: CaptureFolder) -> Iterator[list[object]]:
    people = folder.people
    sources = [source.name.lower() for source in BoxSource]
    flag_texts = [" ".join(str(flag.name).lower() for flag in Flag(bits)) for bits in range(2 ** len(Flag))]
    for block in folder.blocks():
        whole = np.hstack([people.attributes[block["person"]], block["window_xyxy"], block["box_xyxy"]]).tolist()
        facts = block[["person", "view_key", "box_source", "flags"]].tolist()
        for (row, key, source, flags), integers, reals in zip(facts, whole, _reals(block), strict=True):
            texts = folder.file_of("image", row, key), people.names[row], people.uids[row]
            yield [*texts, sources[source], flag_texts[flags], *integers, *reals]


def _reals(block: Records) -> list[list[float]]:
    columns = [block[name] for name in (*VIEW_COLUMNS, "visible_fraction")]
    columns += [block["intrinsics"][:, (0, 0, 1), (0, 2, 2)], block["world_to_camera"][:, :3].reshape(-1, 12)]
    return list((np.column_stack(columns).round(DECIMALS) + 0.0).tolist())
