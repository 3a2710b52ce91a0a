"""Finds the damage on which the HDF5 library loops for ever instead of failing.

HDF5 keeps pictures and text in heaps, and steps from entry to entry by their sizes. Zeros in place of an entry's
header, as a bad sector or a broken download leaves them, make that a step of no length.
"""

import struct
from io import FileIO
from pathlib import Path

_HEAP_START = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<H6xQ")
"""An entry's number and size. The heap's own header has its size in the same place."""
_SEARCH_BYTES = 4096


def find_endless_heap(path: Path) -> int | None:
    """Where in the file the first one starts. Only the headers of heaps are read."""
    with FileIO(path) as file:
        at = 0
        while len(block := _read(file, at, _SEARCH_BYTES)) >= _HEADER.size:
            found = block.find(_HEAP_START, 0, len(block) - _HEADER.size + len(_HEAP_START))
            if found < 0:
                at += len(block) - _HEADER.size + 1
                continue
            start, size = at + found, _HEADER.unpack_from(block, found)[1]
            at = min(start + max(size, _HEADER.size), file.seek(0, 2))
            if _stalls(file, start + _HEADER.size, at):
                return start
    return None


def _stalls(file: FileIO, at: int, end: int) -> bool:
    while at + _HEADER.size <= end:
        number, size = _HEADER.unpack(_read(file, at, _HEADER.size))
        if not number and not size:
            return True
        # Entry 0 is the free space, whose size counts its header. The others are padded to 8 bytes.
        at += _HEADER.size + (size + 7) // 8 * 8 if number else size
    return False


def _read(file: FileIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)
