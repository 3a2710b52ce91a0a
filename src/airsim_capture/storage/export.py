"""Writes HDF5 format 1 from capture folders and other HDF5 files, block by block."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.atomic import atomic_path, discard_drafts, refuse_existing
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.progress import Progress, no_progress
from airsim_capture.foundation.versions import package_version
from airsim_capture.people.attributes import ATTRIBUTE_NAMES, clashing_label
from airsim_capture.simulators.protocol import EMBEDDED
from airsim_capture.storage.crops import BLOCK_ROWS, People, StoredCrops
from airsim_capture.storage.dataset import FORMAT_VERSION, LAYER_PATHS
from airsim_capture.storage.hdf5_writing import write_hdf5
from airsim_capture.storage.records import CROP_COLUMNS, BoxSource, Flag, Records
from airsim_capture.storage.sources import open_crops

BUFFER_BYTES = 8 * 2**20
_NOTHING = np.empty(0, np.uint8)


@dataclass(frozen=True)
class Exported:
    people: int
    crops: int
    repeats: int
    """Crops that stood in several inputs, and were written once."""
    missing: int


def export_hdf5(
    inputs: Sequence[Path],
    out: Path,
    *,
    overwrite: bool = False,
    partial: bool = False,
    progress: Progress = no_progress,
) -> Exported:
    """Merges the inputs into one file, which appears whole or not at all."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file name, such as {out / 'data.h5'}.")
    refuse_existing(out, overwrite)
    with ExitStack() as opened:
        sources = [opened.enter_context(open_crops(path)) for path in inputs]
        missing = sum(_count_missing(source, partial) for source in sources)
        _refuse_mixed_control(sources)
        people, total = _merge_people(sources), sum(map(len, sources))
        discard_drafts(out)
        with (
            atomic_path(out) as draft,
            write_hdf5(draft, "w") as (file, check),
            progress("Exporting", total) as advance,
        ):
            _write_root(file, sources, people, missing)
            writer = _CropWriter(file, check, people, sources)
            for source in sources:
                for count in writer.add(source):
                    advance(count)
            writer.finish()
            # The output may replace one of the inputs, which Windows allows only once that is closed.
            opened.close()
    return Exported(len(people.uids), writer.written, total - writer.written, missing)


def _count_missing(source: StoredCrops, partial: bool) -> int:
    if not len(source):
        raise InputError(f"{source.path} holds no crops yet. Run its `capture orbit` command again.")
    missing = source.count_missing()
    if missing and not partial:
        raise InputError(
            f"{source.path} is unfinished: {missing:,} planned views are missing. Run the same `capture orbit` "
            "command again to finish it, or pass --partial to export what is there."
        )
    return missing


def _refuse_mixed_control(sources: Sequence[StoredCrops]) -> None:
    by_control = {bool(plan.get("control")): source.path for source in sources for plan in source.plans}
    if len(by_control) > 1:
        raise InputError(
            f"{by_control[True]} is a control without people, and {by_control[False]} is not. Keep them apart."
        )


def _merge_people(sources: Sequence[StoredCrops]) -> People:
    """Equal uids are one person. A label that only one input knows is kept, unless the person is drawn by it."""
    merged: dict[str, tuple[str, str, NDArray[np.int8], StoredCrops]] = {}
    for source in sources:
        people = source.people
        for uid, name, split, labels in zip(people.uids, people.names, people.splits, people.attributes, strict=True):
            _, _, known, first = merged.setdefault(uid, (name, split, labels.copy(), source))
            # The embedded simulator makes up what is unknown, so the other input's label would not fit those pictures.
            is_dressed = EMBEDDED in f"{first.simulator}+{source.simulator}".split("+")
            if clash := clashing_label(known, labels, unknown_clashes=is_dressed):
                raise InputError(
                    f"{first.path} and {source.path} label {name} differently ({clash}). "
                    "Mend one with `capture relabel`, or give different people different names."
                )
            np.maximum(known, labels, out=known)
    names, splits, attributes, _ = zip(*merged.values(), strict=True)
    return People(list(names), list(merged), list(splits), np.array(attributes))


def _write_root(file: Any, sources: Sequence[StoredCrops], people: People, missing: int) -> None:
    plans = dict.fromkeys(json.dumps(plan, sort_keys=True) for source in sources for plan in source.plans)
    simulators = dict.fromkeys(name for source in sources for name in source.simulator.split("+"))
    file.attrs.update(
        format_version=FORMAT_VERSION,
        plans=f"[{', '.join(plans)}]",
        simulator="+".join(simulators),
        package_version=package_version(),
        missing_crops=missing,
    )
    for field, texts in (("name", people.names), ("uid", people.uids), ("split", people.splits)):
        file.create_dataset(f"people/{field}", data=texts, dtype=h5py.string_dtype())
    file.create_dataset("people/attributes", data=people.attributes, fletcher32=True).attrs["names"] = ATTRIBUTE_NAMES


class _CropWriter:
    def __init__(
        self, file: Any, check_disk: Callable[[], None], people: People, sources: Sequence[StoredCrops]
    ) -> None:
        self.written = 0
        self._file = file
        self._check_disk = check_disk
        self._rows = {uid: row for row, uid in enumerate(people.uids)}
        self._ids: dict[str, dict[bytes, int]] = {"camera": {}, "place": {}}
        self._row_of_crop: dict[int, int] | None = {} if len(sources) > 1 else None
        self._layers_with_gaps: set[str] = set()
        layers = ["image", "mask", *sorted({layer for source in sources for layer in source.kept})]
        self._buffers: dict[str, list[Pixels]] = {layer: [] for layer in layers}
        self._buffered_bytes = 0
        for layer in layers:
            self._create(LAYER_PATHS[layer], h5py.vlen_dtype(np.uint8))
        for name in CROP_COLUMNS.names or ():
            self._create(f"crops/{name}", CROP_COLUMNS[name].base, CROP_COLUMNS[name].shape, fletcher32=True)
        file["crops/box_source"].attrs["names"] = [source.name.lower() for source in BoxSource]
        file["crops/flags"].attrs["names"] = [str(flag.name).lower() for flag in Flag]

    def add(self, source: StoredCrops) -> Iterator[int]:
        """Yields the number of crops read, now and then."""
        person_rows = np.array([self._rows[uid] for uid in source.people.uids])
        for number, block in enumerate(source.blocks()):
            shots = enumerate(block["shot"].tolist(), number * BLOCK_ROWS)
            fresh = block[[self._add_layers(source, row, shot) for row, shot in shots]]
            fresh["person"] = person_rows[fresh["person"]]
            self._add_columns(fresh)
            yield len(block)

    def finish(self) -> None:
        self._flush()
        for name, ids in self._ids.items():
            self._file.create_dataset(f"{name}s/key", data=list(ids), dtype=h5py.string_dtype())
        if "frames" in self._buffers:
            self._file["crops/frame"] = np.arange(self.written)

    def _add_layers(self, source: StoredCrops, row: int, shot: int) -> bool:
        present = ("image", "mask", *source.kept)
        encoded = {layer: source.encoded(layer, row) if layer in present else _NOTHING for layer in self._buffers}
        if self._row_of_crop is not None:
            if (fingerprint := shot ^ zlib.crc32(encoded["image"].data)) in self._row_of_crop:
                self._fill_gaps(self._row_of_crop[fingerprint], encoded)
                return False
            self._row_of_crop[fingerprint] = len(self._row_of_crop)
        for layer, content in encoded.items():
            if not content.size:
                self._layers_with_gaps.add(layer)
            self._buffers[layer].append(content)
            self._buffered_bytes += content.size
        if self._buffered_bytes > BUFFER_BYTES:
            self._flush()
        return True

    def _fill_gaps(self, row: int, encoded: dict[str, Pixels]) -> None:
        """A repeat of a crop may bring layers that were not kept the first time."""
        for layer in self._layers_with_gaps:
            if encoded[layer].size:
                self._flush()
                if not (stored := self._file[LAYER_PATHS[layer]])[row].size:
                    stored[row] = encoded[layer]
                    self._check_disk()

    def _add_columns(self, block: Records) -> None:
        for name, ids in self._ids.items():
            block[name] = [ids.setdefault(key, len(ids)) for key in block[f"{name}_key"].tolist()]
        for name in CROP_COLUMNS.names or ():
            self._append(f"crops/{name}", np.ascontiguousarray(block[name]))
        self.written += len(block)

    def _flush(self) -> None:
        for layer, buffer in self._buffers.items():
            self._append(LAYER_PATHS[layer], np.fromiter(buffer, h5py.vlen_dtype(np.uint8), len(buffer)))
            buffer.clear()
        self._buffered_bytes = 0

    def _create(self, name: str, dtype: Any, shape: tuple[int, ...] = (), **filters: bool) -> None:
        self._file.create_dataset(
            name, (0, *shape), dtype, maxshape=(None, *shape), chunks=(BLOCK_ROWS, *shape), **filters
        )

    def _append(self, name: str, rows: NDArray[Any]) -> None:
        if len(rows):
            dataset = self._file[name]
            start = len(dataset)
            dataset.resize(start + len(rows), axis=0)
            # Plain assignment would take byte strings of one length for a matrix.
            dataset.write_direct(rows, dest_sel=np.s_[start:])
            self._check_disk()
