"""Reads the pickles that some data sets ship, without running anything that they name.

Even NumPy's own constructors can be made to follow pointers, so its arrays are rebuilt here from their bytes.
"""

import io
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from airsim_capture import InputError

MOST_MB = 64
_PLAIN_TYPE = re.compile(r"[biufSU][0-9]{1,4}")


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        if not _PLAIN_TYPE.fullmatch(code):
            raise ValueError(f"it holds an array of type {code!r:.20}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])

    def read(self, content: bytes | str) -> Any:
        return np.frombuffer(content.encode("latin1") if isinstance(content, str) else content, self.dtype)


class _Array(list[Any]):
    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, is_fortran, content = state[-4:]
        if 0 not in shape:
            self.extend(kind.read(content).reshape(shape, order="F" if is_fortran else "C").tolist())


def _from_buffer(content: bytes, kind: _Type, shape: tuple[int, ...], order: str) -> _Array:
    array = _Array()
    array.__setstate__((shape, kind, order == "F", content))
    return array


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy.dtype": _Type,
            "numpy.ndarray": None,
            "numpy.core.multiarray._reconstruct": _Array,
            "numpy.core.multiarray.scalar": lambda kind, content: kind.read(content).item(),
            "numpy.core.numeric._frombuffer": _from_buffer,
            "collections.OrderedDict": dict,
            "__builtin__.bytes": lambda: b"",
            "_codecs.encode": lambda text, _: text.encode("latin1"),
        }
        if (wanted := f"{module}.{name}".replace("numpy._core", "numpy.core")) not in allowed:
            raise ValueError(f"it asks to run {wanted:.80}")
        return allowed[wanted]


def read_pickle(path: Path) -> Any:
    """Only numbers, text and containers. Arrays come as lists."""
    if path.stat().st_size > MOST_MB * 2**20:
        raise InputError(f"{path} is larger than the limit of {MOST_MB} MB for a data set's lists. Download it again.")
    content = path.read_bytes()
    try:
        # Python 2 wrote text and raw bytes alike, and latin1 keeps both.
        return _Unpickler(io.BytesIO(content), encoding="latin1").load()
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{path} is damaged, or more than plain data ({error}). Download it again.") from error
