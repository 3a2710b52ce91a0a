"""Reads single rows of an HDF5 file, as shuffled training asks for them.

To give one row of a column, HDF5 reads and checks its whole chunk. Once a file outgrows the chunk cache, that would
cost more than decoding the picture.
"""

from collections.abc import Mapping
from io import FileIO
from threading import Lock
from typing import Any

import h5py
import numpy as np

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.storage.crops import BLOCK_ROWS
from airsim_capture.storage.records import CROP_COLUMNS

_BYTES = h5py.vlen_dtype(np.uint8)


def read_bytes_at(dataset: Any, row: int) -> Pixels:
    """`dataset[row]`, without the general indexing that costs more than the read."""
    space, found = dataset.id.get_space(), np.empty(1, _BYTES)
    space.select_hyperslab((row,), (1,))
    dataset.id.read(h5py.h5s.create_simple((1,)), space, found)
    return np.asarray(found[0])


class PlainColumns:
    """Goes straight to a row's bytes. It checks no checksum, so each block must first be read through HDF5."""

    def __init__(self, raw: FileIO, columns: Mapping[str, Any], blank: Any) -> None:
        """`blank` is a record that holds the values of the other columns."""
        fields: Any = CROP_COLUMNS.fields
        self._blank = blank.tobytes()
        self._spans = [(fields[name][1], CROP_COLUMNS[name].itemsize) for name in columns]
        self._chunk_starts = np.column_stack([_chunk_starts(column) for column in columns.values()])
        self._file, self._seeking = raw, Lock()

    @staticmethod
    def suit(file: Any, columns: Mapping[str, Any]) -> bool:
        """Another writer may have compressed them, or chosen other types or chunks."""
        return not file.userblock_size and all(
            column.chunks == (BLOCK_ROWS, *CROP_COLUMNS[name].shape)
            and column.dtype == CROP_COLUMNS[name].base
            and column.fletcher32
            and column.id.get_create_plist().get_nfilters() == 1
            and column.id.get_num_chunks() == -(-len(column) // BLOCK_ROWS)
            for name, column in columns.items()
        )

    def record(self, row: int) -> Any:
        number, place = divmod(row, BLOCK_ROWS)
        packed = memoryview(bytearray(self._blank))
        with self._seeking:
            for start, (at, size) in zip(self._chunk_starts[number].tolist(), self._spans, strict=True):
                self._file.seek(start + place * size)
                self._file.readinto(packed[at : at + size])
        return np.frombuffer(packed, CROP_COLUMNS)[0]


def _chunk_starts(column: Any) -> Any:
    starts = np.empty(column.id.get_num_chunks(), np.int64)
    column.id.chunk_iter(lambda chunk: starts.put(chunk.chunk_offset[0] // BLOCK_ROWS, chunk.byte_offset))
    return starts
