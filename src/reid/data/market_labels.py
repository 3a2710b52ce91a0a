"""Reads market_attribute.mat, the attribute labels of Lin et al. (2019)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from airsim_capture import ATTRIBUTE_NAMES, InputError


def read_market_labels(path: Path) -> dict[int, list[int]]:
    """The 26 attributes, as 0 or 1, by identity."""
    with path.open("rb") as file:
        try:
            splits = loadmat(file, simplify_cells=True)["market_attribute"]
            return dict(labelled for split in splits.values() for labelled in _labelled(split))
        except Exception as error:  # SciPy's reader fails in many ways on a damaged file.
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is not Market-1501's attribute file ({cause}). "
                "Give market_attribute.mat, from github.com/vana77/Market-1501_Attribute."
            ) from error


def _labelled(split: dict[str, Any]) -> Iterator[tuple[int, list[int]]]:
    # The two splits order their fields differently, so they are read by name.
    codes = np.column_stack([split[name] for name in ATTRIBUTE_NAMES])
    if not np.isin(codes, (1, 2)).all():
        raise ValueError("its labels are not all 1 or 2")
    return zip(map(int, np.atleast_1d(split["image_index"])), (codes.astype(int) - 1).tolist(), strict=True)
