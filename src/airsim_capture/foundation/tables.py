"""CSV tables: read as spreadsheets save them, and written so that spreadsheets run nothing."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.atomic import atomic_path
from airsim_capture.foundation.documents import as_keyword
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.text import read_user_text

DECIMALS = 6
SEPARATORS = ",;\t|"
MOST_ROWS_ABOVE_HEADER = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def csv_line(cells: Iterable[object]) -> str:
    """Without its end. With `number_cells`, for tables too long for `write_csv`."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().removesuffix("\r\n")


def number_cells(columns: Sequence[NDArray[Any]]) -> list[str]:
    """Arrays (N,) or (N, K), side by side as N pieces of CSV. NaN leaves its cell empty."""
    flat = [column for array in columns for column in np.atleast_2d(array.T)]
    pattern = ",".join("%d" if column.dtype.kind in "iu" else "%.12g" for column in flat)
    values = (it if it.dtype.kind in "iu" else it.astype(float).round(DECIMALS) + 0.0 for it in flat)
    return [(pattern % row).replace("nan", "") for row in zip(*(column.tolist() for column in values), strict=True)]


def read_csv(path: Path, *key_columns: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells, by lower-case column name. Empty rows are left out.

    The header is the first row that names one of `key_columns`, which also settles the separator.
    """
    rows, header = _find_header(path, read_user_text(path), key_columns)
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path}: the column {min(twice)!r} stands twice. Remove one.")
    for line, cells in rows:
        if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
            raise InputError(f"{path}, line {line}: a value stands under no column name. Quote cells with separators.")
        if any(cells):
            yield line, {name: cell for name, cell in zip_longest(header, cells, fillvalue="") if name}


def _find_header(path: Path, text: str, keys: Sequence[str]) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    candidates = []
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        for _, cells in islice(rows, MOST_ROWS_ABOVE_HEADER):
            if set(header := [as_keyword(cell) for cell in cells]).intersection(keys):
                candidates.append((rows, header))
                break
    if not candidates:
        raise InputError(f"{path} has no header row with a {keys[0]!r} column. Add one.")
    return max(candidates, key=lambda candidate: len(candidate[1]))


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check the quotes.") from None


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
