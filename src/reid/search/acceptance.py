"""When to answer "no match": the similarity that only a stated share of strangers reach.

A stranger is wrongly accepted if anybody in the gallery looks enough like them, so the threshold rises with the
gallery. What is stored is the tail of a stranger's similarity to one person, from which any gallery's follows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from airsim_capture import Document, InputError, parse_versioned, write_atomically
from reid.data.samples import Integers
from reid.models.interface import Model
from reid.models.paired import PairedModel
from reid.search.calibration import model_identity

FORMAT_VERSION = 1
DEFAULT_FALSE_ACCEPTS = 0.01
TAIL_SHARE = 0.1
"""The most similar pairs of strangers, whose spread is fitted."""
TAIL_SHAPE = -0.05
"""Of a generalised Pareto tail. An exponential one (0) accepts ever fewer strangers than it may as the gallery grows,
and a Gaussian one ever more."""
WIDENING_PEOPLE = 5
CLOSEST_SHARE = 0.02
"""The pairs of strangers on which the effect of more crops is measured."""
USUAL_CROP_POWER = 0.6
"""Stands in where the people of the fit have too few crops to show their own."""
MOST_QUERIES = 800
HIGHEST_THRESHOLD = 0.999
"""A crop still matches its own copy in the index, whatever the rounding."""
NEVER = 2.0
"""A threshold that no cosine reaches."""


@dataclass(frozen=True, eq=False)
class Thresholds:
    """For one gallery and one rate."""

    heights_px: NDArray[np.float64]
    similarities: NDArray[np.float64]

    def at(self, heights_px: ArrayLike) -> NDArray[np.float64]:
        """Nothing is known of crops below the smallest fitted height, so they match nobody."""
        return np.asarray(np.interp(np.log(heights_px), np.log(self.heights_px), self.similarities, left=NEVER))

    @classmethod
    def fixed(cls, similarity: float) -> "Thresholds":
        return cls(np.ones(1), np.full(1, similarity))


class Acceptance(Document):
    """Similarities are taken as artanh(cosine), in which the tail is nearly exponential."""

    format_version: int = FORMAT_VERSION
    model_identity: str
    uids: list[str]
    """The people it was fitted on."""
    crops_each: float = Field(ge=1)
    crop_power: float = Field(USUAL_CROP_POWER, ge=0, le=1)
    """Someone with n times the crops is mistaken for n to this power times the strangers: their crops are alike."""
    heights_px: Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=32)]
    """Rising."""
    tail_starts: list[list[float]]
    """By query height and gallery height: what the best of a person's crops exceeds for `TAIL_SHARE` of strangers."""
    tail_scales: list[list[Annotated[float, Field(gt=0)]]]
    """By how much they exceed it on average."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if not np.shape(self.tail_starts) == np.shape(self.tail_scales) == (len(self.heights_px),) * 2:
            raise ValueError("its tables do not fit each other.")
        return self

    def thresholds(self, false_accepts: float, persons: Sequence[str | None], heights_px: ArrayLike) -> Thresholds:
        """For a gallery whose crops show `persons`, and have these heights."""
        check_false_accepts(false_accepts)
        tries = self._tries(persons, heights_px)
        starts, scales = np.array(self.tail_starts), np.array(self.tail_scales) * (1 - TAIL_SHAPE)
        low, high = np.full(len(starts), -5.0), np.full(len(starts), np.arctanh(HIGHEST_THRESHOLD))
        for _ in range(40):
            middle = (low + high) / 2
            left = (1 + TAIL_SHAPE * (middle[:, None] - starts) / scales).clip(min=0)
            expected = TAIL_SHARE * left ** (-1 / TAIL_SHAPE) @ tries
            too_many = expected > -np.log1p(-false_accepts)
            low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)
        return Thresholds(np.array(self.heights_px), np.tanh(high))

    def _tries(self, persons: Sequence[str | None], heights_px: ArrayLike) -> NDArray[np.float64]:
        """At each fitted height, how many people like those of the fit the gallery amounts to.

        Someone with more crops than they had counts for more, and each crop of nobody known as a person of its own.
        """
        crops = Counter(persons)
        counts = np.array([1 if it is None else crops[it] for it in persons])
        shares = (counts / self.crops_each) ** self.crop_power / counts
        levels = np.arange(len(self.heights_px))
        position = np.interp(np.log(np.maximum(heights_px, 1), dtype=float), np.log(self.heights_px), levels)
        return np.asarray(shares @ (1 - np.abs(position[:, None] - levels)).clip(min=0))


def fit_acceptance(
    model: Model, embeddings: NDArray[np.float32], heights_px: list[float], uids: NDArray[np.str_]
) -> Acceptance:
    """`embeddings` is (heights, N, D), of at least two people that the model was not trained on."""
    order = np.argsort(uids, kind="stable")
    people, firsts, persons = np.unique(uids[order], return_index=True, return_inverse=True)
    by_person = embeddings[:, order]
    asked = slice(None, None, -(-len(uids) // MOST_QUERIES))
    tails = [[_tail(one[asked] @ other.T, persons[asked], firsts) for other in by_person] for one in by_person]
    crop_power = _crop_power(by_person[-1, asked] @ by_person[-1].T, persons[asked], persons, firsts)
    starts, scales = np.moveaxis(np.array(tails), 2, 0).tolist()
    return Acceptance(
        model_identity=model_identity(model),
        uids=people.tolist(),
        crops_each=len(uids) / len(people),
        crop_power=crop_power,
        heights_px=heights_px,
        tail_starts=starts,
        tail_scales=scales,
    )


def _tail(cosines: NDArray[np.float32], query_persons: Integers, firsts: Integers) -> tuple[float, float]:
    """Few people hold few lookalikes and understate the tail, so it is widened for them."""
    values = np.arctanh(_best_of_others(cosines, query_persons, firsts).clip(-0.9999, 0.9999), dtype=float)
    start = float(np.quantile(values, 1 - TAIL_SHARE))
    scale = float((values - start).clip(min=0).mean()) / TAIL_SHARE
    return start, max(scale, 1e-4) * (1 + WIDENING_PEOPLE / len(firsts))


def _crop_power(cosines: NDArray[np.float32], query_persons: Integers, persons: Integers, firsts: Integers) -> float:
    """From how much more often a stranger comes close to any of a person's crops than to a single one."""
    if (crops_each := len(persons) / len(firsts)) < 2:
        return USUAL_CROP_POWER
    best, single = _best_of_others(cosines, query_persons, firsts), cosines[query_persons[:, None] != persons]
    close = np.quantile(best, 1 - CLOSEST_SHARE)
    return float(np.clip(np.log((best >= close).mean() / (single >= close).mean()) / np.log(crops_each), 0, 1))


def _best_of_others(cosines: NDArray[np.float32], query_persons: Integers, firsts: Integers) -> NDArray[np.float32]:
    """For each query and each other person, whose crops are the columns from their `firsts` on."""
    return np.asarray(np.maximum.reduceat(cosines, firsts, axis=1)[query_persons[:, None] != np.arange(len(firsts))])


def check_false_accepts(share: float) -> None:
    if not 1e-6 <= share <= 0.5:
        raise InputError(
            f"--false-accepts is the share of strangers' crops that may be matched to someone, from 0.000001 to 0.5, "
            f"such as 0.01, not {share:g}."
        )


def acceptance_file(weights_path: Path) -> Path:
    return weights_path.with_suffix(".acceptance.json")


def save_acceptance(acceptance: Acceptance, weights_path: Path) -> None:
    write_atomically(acceptance_file(weights_path), acceptance.model_dump_json())


def load_acceptance(model: Model) -> Acceptance | None:
    """None if the model has none, or only one that was fitted for other weights."""
    source = model.identity if isinstance(model, PairedModel) else model
    return read_acceptance(source.path, model_identity(source)) if source.path else None


def read_acceptance(weights_path: Path, identity: str) -> Acceptance | None:
    if not (file := acceptance_file(weights_path)).is_file():
        return None
    acceptance = parse_versioned(file, file.read_bytes(), Acceptance, FORMAT_VERSION, "Run `reid calibrate` again.")
    return acceptance if acceptance.model_identity == identity else None
