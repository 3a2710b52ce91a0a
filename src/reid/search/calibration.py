"""The calibrated filter: which crops look alike enough, by predicted attributes alone, to be worth comparing.

Two crops' *agreement* is the cosine between their attributes' log-odds, scaled so that what varies between views of one
person counts little. A pair passes if its agreement reaches a threshold that depends on both crops' pixel heights.
"""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from airsim_capture import ATTRIBUTE_NAMES, Document, InputError, parse_versioned, write_atomically
from reid.models.interface import Model
from reid.search.fields import COLUMNS, Probabilities, learned_fields

FORMAT_VERSION = 1
DEFAULT_KEEP = 0.98
TAIL_SHARE = 0.2
"""The least-agreeing true matches, whose spread is fitted."""

_LEAST_PROBABILITY = 1e-4
_PASSES_ALL = -1.01

Vectors = NDArray[np.float32]


class Calibration(Document):
    """`probes(queries) @ keys(gallery).T >= 0` is the filter, so an index can keep its keys ready."""

    format_version: int = FORMAT_VERSION
    model_identity: str
    uids: list[str]
    """The people it was fitted on."""
    matches: int
    """Pairs of true matches at each pair of heights."""
    centres: list[list[float]]
    """The mean log-odds at each height."""
    projection: list[list[float]]
    heights_px: Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=32)]
    """Rising."""
    tail_starts: list[list[float]]
    """By query height and gallery height: the agreement that `TAIL_SHARE` of the true matches fall short of."""
    tail_scales: list[list[float]]
    """How far below that start their number falls by a factor of e."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        attributes, levels = len(ATTRIBUTE_NAMES), len(self.heights_px)
        shapes = [np.shape(it) for it in (self.centres, self.projection, self.tail_starts, self.tail_scales)]
        if shapes != [(levels, attributes), (attributes, attributes), (levels, levels), (levels, levels)]:
            raise ValueError("its tables do not fit each other.")
        return self

    def thresholds(self, keep: float) -> NDArray[np.float64]:
        """By query height and gallery height: the agreement that a share `keep` of the true matches reach."""
        check_keep(keep)
        if keep == 1:
            return np.full(np.shape(self.tail_starts), _PASSES_ALL)
        fitted = np.array(self.tail_starts) - np.array(self.tail_scales) * np.log(TAIL_SHARE / (1 - keep))
        return np.asarray(fitted.clip(min=_PASSES_ALL))

    def keys(self, attributes: Probabilities, pixel_heights: ArrayLike) -> Vectors:
        """(N, K) for gallery crops, from -1 to 1."""
        weights = self._height_weights(pixel_heights)
        return np.hstack([self._directions(attributes, weights), weights])

    def probes(self, attributes: Probabilities, pixel_heights: ArrayLike, keep: float = DEFAULT_KEEP) -> Vectors:
        """(N, K) for queries."""
        weights = self._height_weights(pixel_heights)
        thresholds = np.pad(self.thresholds(keep), (1, 0), constant_values=_PASSES_ALL).astype(np.float32)
        return np.hstack([self._directions(attributes, weights), -weights @ thresholds])

    def _directions(self, attributes: Probabilities, weights: Vectors) -> Vectors:
        centres = weights @ np.array([self.centres[0], *self.centres], np.float32)
        return directions(log_odds(attributes) - centres, np.array(self.projection))

    def _height_weights(self, pixel_heights: ArrayLike) -> Vectors:
        """Interpolate between the fitted heights. Below the smallest, the filter fades out: at half, all pass."""
        levels = np.log([self.heights_px[0] / 2, *self.heights_px])
        position = np.interp(np.log(np.maximum(pixel_heights, 1), dtype=float), levels, np.arange(len(levels)))
        return np.asarray((1 - np.abs(position[:, None] - np.arange(len(levels)))).clip(min=0), np.float32)


def log_odds(attributes: Probabilities) -> Vectors:
    """(N, 26): the logarithms of each field's probabilities, along orthonormal contrasts between its values."""
    to_values, remainders, to_odds = _odds_maps()
    return np.asarray(
        np.log((attributes @ to_values + remainders).clip(min=0) + _LEAST_PROBABILITY) @ to_odds, np.float32
    )


@cache
def _odds_maps() -> tuple[Vectors, Vectors, Vectors]:
    """All fields at once: a matrix and an offset that add each field's last value, and the matrix of contrasts."""
    from scipy.linalg import block_diag  # A search by attributes alone starts faster without it.

    sizes = [len(columns) for columns in COLUMNS.values()]
    to_values = block_diag(*(np.column_stack([np.eye(size), -np.ones(size)]) for size in sizes)).astype(np.float32)
    return to_values, -to_values.min(axis=0), block_diag(*(contrasts(size + 1).T for size in sizes))


def contrasts(values: int) -> Vectors:
    """Helmert's (values - 1, values): each value against the mean of those before it."""
    steps = np.arange(1, values)[:, None]
    weights = (np.arange(values) < steps) - steps * (np.arange(values) == steps)
    return np.asarray(weights / np.sqrt(steps * (steps + 1)), np.float32)


def directions(centred_odds: Vectors, projection: NDArray[Any]) -> Vectors:
    projected = centred_odds @ projection.astype(np.float32)
    return np.asarray(projected / np.sqrt(np.vecdot(projected, projected)).clip(min=1e-12)[:, None])


def check_keep(keep: float) -> None:
    if not round(1 - TAIL_SHARE, 6) <= keep <= 1:
        raise InputError(
            f"--keep is the share of true matches to keep, from {1 - TAIL_SHARE:g} to 1, such as 0.98, not {keep:g}."
        )


def model_identity(model: Model) -> str:
    """The same on any device and in any precision, which move an embedding far less than a change of view does."""
    return model.fingerprint.partition(" ")[0]


def calibration_file(weights_path: Path) -> Path:
    """Beside the weights and not in them, so that refitting leaves cached features and indexes valid."""
    return weights_path.with_suffix(".calibration.json")


def save_calibration(calibration: Calibration, weights_path: Path) -> None:
    write_atomically(calibration_file(weights_path), calibration.model_dump_json())


def load_calibration(model: Model) -> Calibration | None:
    """None if the model has none, or only one that was fitted for other weights."""
    source = model.attribute_source
    return read_calibration(source.path, model_identity(source)) if source.path else None


def read_calibration(weights_path: Path, identity: str) -> Calibration | None:
    if not (file := calibration_file(weights_path)).is_file():
        return None
    calibration = parse_versioned(file, file.read_bytes(), Calibration, FORMAT_VERSION, "Run `reid calibrate` again.")
    return calibration if calibration.model_identity == identity else None


def why_uncalibrated(model: Model) -> str:
    if not learned_fields(model.attribute_source.learned_attributes):
        return "The model was trained without attribute labels, so it has no calibrated filter."
    return "The model has no calibrated filter. Fit one with: reid calibrate TRAINING_DATA --model MODEL"
