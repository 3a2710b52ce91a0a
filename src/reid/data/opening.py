"""Recognises a data set by what it holds."""

from pathlib import Path

from airsim_capture import InputError
from reid.data.captured import read_captured
from reid.data.market import FOLDERS, find_market_root, read_market
from reid.data.samples import Data


def open_data(path: Path, market_labels: Path | None = None) -> Data:
    if not path.is_dir():
        if market_labels:
            raise InputError(
                f"--attributes labels a Market-1501 folder, and {path} carries its own. Leave it out; "
                "`capture relabel` changes stored labels."
            )
        return read_captured(path)
    if root := find_market_root(path):
        return read_market(root, market_labels)
    raise InputError(
        f"{path} is not a data set: it has none of Market-1501's folders ({', '.join(FOLDERS)}). "
        f"Give such a folder or an HDF5 file; for a capture folder, first run: capture export {path} --out data.h5"
    )
