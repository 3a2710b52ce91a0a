"""Packs replies byte for byte as rpclib does, without copying image payloads."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgpack
import numpy as np

from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.structs import Double
from airsim_capture.simulators.airsim.wire import FLOAT32_MARKER, FLOAT32_RECORD, REPLY

Piece = bytes | memoryview


def pack_reply(dialect: Dialect, message_id: int, error: str | None, result: Any) -> list[Piece]:
    """Buffers to send in turn."""
    pieces = _pieces([REPLY, message_id, error, result], dialect, msgpack.Packer(use_single_float=True))
    merged: list[Piece] = []
    for is_small, run in groupby(pieces, lambda piece: isinstance(piece, bytes)):
        buffers = list(run)
        merged.extend([b"".join(buffers)] if is_small else buffers)
    return merged


def _pieces(value: Any, dialect: Dialect, packer: Any) -> Iterator[Piece]:
    if hasattr(value, "_fields"):
        names = dialect.fields(value)
        yield (packer.pack_array_header if dialect.structs_as_arrays else packer.pack_map_header)(len(names))
        for name in names:
            if not dialect.structs_as_arrays:
                yield packer.pack(name)
            yield from _pieces(getattr(value, name), dialect, packer)
    elif isinstance(value, list | tuple):
        yield packer.pack_array_header(len(value))
        for item in value:
            yield from _pieces(item, dialect, packer)
    elif isinstance(value, np.ndarray):
        yield from _payload(value.ravel(), packer)
    elif isinstance(value, Double):
        yield msgpack.packb(float(value))
    else:
        yield packer.pack(value.item() if isinstance(value, np.generic) else value)


def _payload(values: np.ndarray[Any, Any], packer: Any) -> Iterator[Piece]:
    if values.dtype != np.uint8:
        records = np.empty(len(values), FLOAT32_RECORD)
        records["marker"], records["value"] = FLOAT32_MARKER, values
        yield packer.pack_array_header(len(values))
        yield records.view(np.uint8).data
    elif len(values) < 1 << 16:
        yield packer.pack(values.tobytes())
    else:
        yield b"\xc6" + len(values).to_bytes(4)
        yield values.data
