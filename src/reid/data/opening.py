"""Recognises a data set by what it holds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from airsim_capture import InputError, read_exported_folder, stable_seed
from reid.data import table
from reid.data.agreid import is_agreid, read_agreid
from reid.data.captured import read_captured
from reid.data.exported import read_exported, read_exported_table
from reid.data.market import FOLDERS, find_market_root, read_market
from reid.data.msmt import is_msmt, read_msmt
from reid.data.prai import is_prai, read_prai
from reid.data.samples import Data, Role

_ARCHIVE_FOLDERS = ("MSMT17*", "AG-ReID*", "PRAI*")


def open_data(path: Path, market_labels: Path | None = None, protocol: str | None = None) -> Data:
    """`protocol` chooses among AG-ReID's."""
    root = find_root(path) if path.is_dir() else None
    if path.is_dir() and root is None:
        raise InputError(
            f"{path} is not a data set: it has none of Market-1501's folders ({', '.join(FOLDERS)}), and is not "
            "PRAI-1581, AG-ReID or MSMT17. Give one of those, a CSV file or an HDF5 file; for a capture folder, "
            f"first run: capture export {path} --out data.h5"
        )
    if protocol and not (root and is_agreid(root)):
        raise InputError(f"--protocol chooses among AG-ReID's, and {path} has only one. Leave it out.")
    if root and takes_market_labels(root):
        return read_market(root, market_labels)
    if market_labels:
        raise InputError(
            f"--attributes labels a Market-1501 folder, and {path} is another kind of data set. Leave it out; "
            "`capture relabel` changes stored labels, and a CSV has columns for them."
        )
    if root is None:
        return _read_table(path) if path.suffix.lower() in table.ENDINGS else read_captured(path)
    if exported := read_exported_folder(root):
        return read_exported(root, exported)
    return read_agreid(root, protocol) if is_agreid(root) else read_prai(root) if is_prai(root) else read_msmt(root)


def find_root(folder: Path) -> Path | None:
    """`folder`, or the one folder inside it that unpacking a published archive makes."""
    if _has_its_own_layout(folder):
        return folder
    inside = {it for pattern in _ARCHIVE_FOLDERS for it in folder.glob(pattern) if _has_its_own_layout(it)}
    found = inside | ({market} if (market := find_market_root(folder)) else set())
    return folder if folder in found else found.pop() if len(found) == 1 else None


def takes_market_labels(path: Path) -> bool:
    root = find_root(path) if path.is_dir() else None
    return root is not None and not _has_its_own_layout(root) and read_exported_folder(root) is None


def training_split(data: Data) -> Data:
    """The training identities as test data, for choosing settings without touching the test set."""
    if not len(crops := data.samples.with_role(Role.TRAIN)):
        raise InputError(f"--split train: {data.path} sets no people apart for training. Leave it out.")
    note = "These are the data set's training identities: use the score to choose settings, and do not report it."
    return replace(
        data,
        layout="views" if data.layout == "split" else data.layout,
        samples=replace(crops, roles=np.full(len(crops), Role.ANY, np.int8)),
        for_tuning=True,
        notes=(*data.notes, note),
    )


def some_people(data: Data, count: int, *roles: Role) -> Data:
    """Of the people with one of `roles`, the same `count` every time. Those of a smaller count are among them."""
    samples = data.samples
    uids = sorted(samples.with_role(*roles).uids, key=lambda uid: stable_seed("subset", uid))
    return replace(data, samples=samples[~(np.isin(samples.roles, roles) & samples.shows(uids[count:]))])


def _read_table(path: Path) -> Data:
    is_beside_crops = any((path.parent / folder).is_dir() for folder in FOLDERS)
    exported = read_exported_folder(path.parent) if is_beside_crops else None
    return read_exported_table(path, exported) if exported else table.read_table(path)


def _has_its_own_layout(root: Path) -> bool:
    return is_agreid(root) or is_prai(root) or is_msmt(root)
