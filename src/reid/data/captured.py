"""Reads the HDF5 files that `capture export` writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_NAMES, Dataset, InputError, Pixels, open_dataset
from reid.data.samples import Data, Integers, Layout, People, Role, Samples

_PLANNED_COLUMNS = ("azimuth_deg", "elevation_deg", "distance_m", "altitude_m")
_ROLE_OF_SPLIT = {"": Role.ANY, "train": Role.TRAIN}


@dataclass(frozen=True)
class CapturedImages:
    dataset: Dataset

    def image(self, row: int) -> Pixels:
        return self.dataset.person_image(row)

    def content(self, row: int) -> bytes:
        boxes = (self.dataset.column(name)[row].tobytes() for name in ("window_xyxy", "box_xyxy"))
        return b"".join([*boxes, self.dataset.encoded("image", row).tobytes()])

    def camera_key(self, row: int) -> str:
        """Unlike a camera's id, it means the same in every file."""
        return bytes(self.dataset.record(row)["camera_key"]).decode(errors="replace")


def read_captured(path: Path) -> Data:
    dataset = open_dataset(path)
    people, persons = _people(dataset)
    boxes = dataset.column("box_xyxy").astype(np.int64)
    sizes = boxes[:, 2:] - boxes[:, :2]
    roles = np.array([_ROLE_OF_SPLIT.get(split, Role.TEST) for split in dataset.people.splits], np.int8)
    columns = {name: dataset.column(f"planned_{name}").round(3) for name in _PLANNED_COLUMNS}
    layout = _layout(dataset.plans)
    if layout == "grid":
        columns["distance_m"] = _shared_distances(columns)
    # A simulated camera aims at the person, so it looks down by their elevation.
    columns["pitch_deg"] = dataset.column("pitch_deg") if layout == "tracks" else columns["elevation_deg"]
    samples = Samples(
        source=CapturedImages(dataset),
        people=people,
        rows=np.arange(len(dataset)),
        persons=persons,
        cameras=dataset.column("camera").astype(np.int64),
        pixel_heights=sizes[:, 1],
        roles=roles[dataset.column("person")],
        flagged=(dataset.column("flags") != 0) | (sizes <= 0).any(axis=1),
        columns={**columns, "place": dataset.column("place"), "focal_px": _focal_lengths(dataset)},
    )
    is_control = any(plan.get("control") for plan in dataset.plans)
    return Data(path, layout, samples, synthetic=layout != "tracks", control=is_control)


def _focal_lengths(dataset: Dataset) -> NDArray[np.float64]:
    stored = dataset.column("intrinsics")[:, 0, 0]
    return np.where(stored > 0, stored, np.nan)


def _people(dataset: Dataset) -> tuple[People, Integers]:
    """Rows with equal uids are one identity."""
    stored, persons = dataset.people, dataset.column("person")
    if not len(dataset):
        raise InputError(f"{dataset.path} holds no crops. Capture some, and export it again.")
    labels_fit = stored.attributes.shape == (len(stored.uids), len(ATTRIBUTE_NAMES))
    if not (labels_fit and 0 <= persons.min() <= persons.max() < len(stored.uids)):
        raise InputError(f"{dataset.path} is damaged: its crops and people do not agree. Export it again.")
    _, firsts, identity_of_row = np.unique(stored.uids, return_index=True, return_inverse=True)
    people = People(stored.uids, stored.names, stored.attributes)
    return people, firsts[identity_of_row][persons]


def _layout(plans: list[dict[str, Any]]) -> Layout:
    if any(plan.get("kind") == "import" for plan in plans):
        return "tracks"
    is_grid = [plan.get("kind") == "grid" for plan in plans]
    if len({bool(plan.get("control")) for plan in plans}) > 1:
        return "mixed"
    if not any(is_grid):
        return "views"
    return "grid" if all(is_grid) and all(plan.get("lens") == plans[0].get("lens") for plan in plans) else "mixed"


def _shared_distances(columns: dict[str, NDArray[Any]]) -> NDArray[Any]:
    """In a grid of altitudes and elevations the distance depends on the person's height; each pair gets its mean."""
    distances = columns["distance_m"]
    pairs, pair_of_crop = np.unique(columns["altitude_m"] + 1j * columns["elevation_deg"], return_inverse=True)
    if len(np.unique(distances)) <= len(pairs):
        return distances
    means: NDArray[Any] = np.bincount(pair_of_crop, distances) / np.bincount(pair_of_crop)
    return means.round(2)[pair_of_crop]
