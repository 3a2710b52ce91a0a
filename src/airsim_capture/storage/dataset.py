"""Reads HDF5 format 1."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import h5py
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Floats, Pixels
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.images import decode_gray, decode_rgb
from airsim_capture.foundation.versions import check_format_version
from airsim_capture.geometry.boxes import MODEL_MARGIN, Box
from airsim_capture.storage.records import CROP_COLUMNS, BoxSource, Flag

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class People:
    names: list[str]
    uids: list[str]
    splits: list[str]
    """Empty where the data set prescribes no split."""
    attributes: NDArray[np.int8]
    """(P, 26): 0, 1, or -1 for unknown."""


@dataclass(frozen=True, eq=False)
class Crop:
    image: Pixels
    """(H, W, 3) RGB: the whole window, at native size."""
    mask: Pixels | None
    """(H, W), 0 off the person; None if the simulator gave no mask."""
    person: int
    """A row of `Dataset.people`."""
    name: str
    uid: str
    attributes: NDArray[np.int8]
    shot: int
    camera: int
    place: int
    azimuth_deg: float
    elevation_deg: float
    distance_m: float
    altitude_m: float
    planned_azimuth_deg: float
    planned_elevation_deg: float
    planned_distance_m: float
    planned_altitude_m: float
    window_xyxy: Box
    box_xyxy: Box
    box_source: BoxSource
    flags: Flag
    visible_fraction: float
    intrinsics: Floats
    world_to_camera: Floats
    target_m: Floats

    @property
    def pixel_height(self) -> int:
        return self.box_xyxy.height

    @property
    def person_image(self) -> Pixels:
        """What models get: the box with 5% around it."""
        return _around_box(self.image, self.window_xyxy, self.box_xyxy)


class Dataset(Sequence[Crop]):
    """A sequence of crops. It can be pickled, and each process opens the file for itself."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._process = -1
        self._open_file: Any = None
        self._datasets: dict[str, Any] = {}
        self._columns: dict[str, NDArray[Any]] = {}
        with self._reading():
            root = self._file.attrs
            if "format_version" not in root or "crops" not in self._file:
                raise InputError(f"{path} is an HDF5 file, but no data set. Make one with `capture export`.")
            check_format_version(path, int(root["format_version"]), FORMAT_VERSION)
            self.plans: list[dict[str, Any]] = json.loads(root["plans"])
            self.simulator = str(root["simulator"])
            self._length = len(self._dataset("crops/image"))
            for name in ("mask", *(CROP_COLUMNS.names or ())):
                if len(self._dataset(f"crops/{name}")) != self._length:
                    raise ValueError(f"crops/{name} and crops/image differ in length")

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Crop: ...
    @overload
    def __getitem__(self, index: slice) -> list[Crop]: ...
    def __getitem__(self, index: int | slice) -> Crop | list[Crop]:
        if isinstance(index, slice):
            return [self[row] for row in range(self._length)[index]]
        row = range(self._length)[index]
        facts: dict[str, Any] = {name: self.column(name)[row] for name in CROP_COLUMNS.names or ()}
        facts |= {name: value.item() for name, value in facts.items() if value.ndim == 0}
        facts |= {name: Box(*facts[name].tolist()) for name in ("window_xyxy", "box_xyxy")}
        facts |= {"box_source": BoxSource(facts["box_source"]), "flags": Flag(facts["flags"])}
        mask = self.encoded("mask", row)
        return Crop(
            image=self.image(row),
            mask=decode_gray(mask, f"{self.path}: mask {row}") if mask.size else None,
            name=self.people.names[facts["person"]],
            uid=self.people.uids[facts["person"]],
            attributes=self.people.attributes[facts["person"]],
            **facts,
        )

    @cached_property
    def people(self) -> People:
        names, uids, splits = (self.texts(f"people/{field}") for field in ("name", "uid", "split"))
        return People(names, uids, splits, self.read("people/attributes"))

    def column(self, name: str) -> NDArray[Any]:
        """All of `crops/<name>`, such as `planned_distance_m`. It is kept, and read-only."""
        if name not in self._columns:
            self._columns[name] = self.read(f"crops/{name}")
            self._columns[name].flags.writeable = False
        return self._columns[name]

    def image(self, row: int) -> Pixels:
        return decode_rgb(self.encoded("image", row), f"{self.path}: crop {row}")

    def person_image(self, row: int) -> Pixels:
        """`self[row].person_image`, without reading the rest."""
        window, box = (Box(*self.column(name)[row].tolist()) for name in ("window_xyxy", "box_xyxy"))
        return _around_box(self.image(row), window, box)

    def encoded(self, layer: str, row: int) -> Pixels:
        """The stored bytes of `image`, `mask` or a kept layer."""
        return self.read(f"crops/{layer}", row)

    def has(self, name: str) -> bool:
        return name in self._file

    def read(self, name: str, rows: int | slice = slice(None)) -> NDArray[Any]:
        with self._reading():
            return np.asarray(self._dataset(name)[rows])

    def texts(self, name: str) -> list[str]:
        with self._reading():
            return list(self._dataset(name).asstr()[:])

    def close(self) -> None:
        """Lets go of the file, which a later read opens again."""
        if self._process == os.getpid():
            self._open_file.close()
        self._process = -1

    def __enter__(self) -> "Dataset":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type["Dataset"], tuple[Path]]:
        return Dataset, (self.path,)

    @property
    def _file(self) -> Any:
        if self._process != os.getpid():
            self._open_file = h5py.File(self.path, "r", locking=False)
            self._datasets = {}
            self._process = os.getpid()
        return self._open_file

    def _dataset(self, name: str) -> Any:
        file = self._file
        if name not in self._datasets:
            dataset = file[name]
            # HDF5 can point at other files, whose content would end up in exports and reports.
            if dataset.file != file or dataset.external or dataset.is_virtual:
                raise ValueError(f"{name} is stored in another file")
            self._datasets[name] = dataset
        return self._datasets[name]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
            raise InputError(
                f"{self.path} is cut off, damaged or no HDF5 data set ({error}). Copy or export it again."
            ) from error


def open_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Opens a file that `capture export` wrote."""
    file = Path(path).absolute()
    if file.is_dir():
        raise InputError(f"{path} is a folder, not an HDF5 file. Make one with: capture export {path} --out data.h5")
    if not file.exists():
        raise InputError(f"{path} does not exist.")
    return Dataset(file)


def _around_box(image: Pixels, window: Box, box: Box) -> Pixels:
    return image[box.grown(MODEL_MARGIN).slices(window)]
