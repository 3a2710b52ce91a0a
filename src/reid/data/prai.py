"""Reads PRAI-1581 (Zhang et al., 2020): people seen by two drones."""

import re
from pathlib import Path

from airsim_capture import InputError
from reid.data.files import Entry, data_of_files
from reid.data.pickles import read_pickle
from reid.data.samples import Data, Role

PARTITIONS_NAME = "partitions.pkl"
QUERY_MARK = 0
_NAME = re.compile(r"([0-9]{8})_([0-9]{4})_[0-9]{8}\.\w{3,4}")


def is_prai(root: Path) -> bool:
    return (root / PARTITIONS_NAME).is_file() and (root / "images").is_dir()


def read_prai(root: Path) -> Data:
    file = root / PARTITIONS_NAME
    partitions = read_pickle(file)
    try:
        tested = zip(partitions["test_im_names"], partitions["test_marks"], strict=True)
        listed = [(name, Role.TRAIN) for name in partitions["trainval_im_names"]]
        listed += [(name, Role.QUERY if mark == QUERY_MARK else Role.GALLERY) for name, mark in tested]
        entries = [_entry(name.decode() if isinstance(name, bytes) else name, role) for name, role in listed]
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not PRAI-1581's list of partitions ({cause}). Download it again.") from error
    return data_of_files(root, root, entries)


def _entry(name: str, role: Role) -> Entry:
    if not (match := _NAME.fullmatch(name)):
        raise ValueError(f"it lists {name!r:.60}")
    return Entry(f"images/{name}", role, f"prai1581/{match[1]}", match[2])
