"""The results.json of `reid transfer`."""

from pathlib import Path
from typing import Literal

from airsim_capture import Document
from reid.results.comparison import Difference
from reid.results.reach import Bounded
from reid.results.robustness import load_results
from reid.results.scores import Interval, Setting
from reid.scoring.agreement import Outcome

FORMAT_VERSION = 1


class Arm(Document):
    """One way of training, scored on all of the real queries as they are."""

    name: str
    model: str
    model_fingerprint: str
    folder: str
    """Its own robustness report, relative to results.json."""
    real_people: int | None
    """Of the real data set, whose labels it was trained or validated on. Null if nobody recorded that."""
    training_s: float | None
    """Of its last stage; null if it was not recorded."""
    rank1: float
    rank1_interval: Interval
    map: float
    map_interval: Interval
    upper_color_accuracy: float | None
    lower_color_accuracy: float | None
    from_real: Difference | None
    """Its difference from the arm that saw only real people."""


class SizePoint(Document):
    pixel_height: float
    rank1: Bounded
    attributes: dict[str, Bounded]
    """Balanced accuracy."""


class Curve(Document):
    arm: str
    tested_on: Literal["synthetic", "real"]
    folder: str
    chance_rank1: float
    points: list[SizePoint]


class Agreement(Document):
    outcome: Outcome
    reason: str | None
    pixel_height: float | None
    """Where the two curves differ most."""
    synthetic_kept: float | None
    """The share of its margin over chance that the synthetic curve keeps there."""
    real_kept: float | None


class Transfer(Document):
    format_version: int = FORMAT_VERSION
    experiment: Literal["transfer"] = "transfer"
    package_version: str
    real_data: str
    nominal_heights: bool
    real: Setting
    synthetic: Setting
    """Of the two sweeps that are judged against each other."""
    judged_arms: tuple[str, str]
    """The arm that stands for the simulator, and the one that stands for reality."""
    arms: list[Arm]
    curves: list[Curve]
    common_heights_px: Interval | None
    tolerance: float
    identity: Agreement
    attributes: dict[str, Agreement]
    findings: list[str]


def load_transfer(path: Path) -> Transfer:
    """`path` is results.json, or its folder."""
    return load_results(path, Transfer, "transfer", FORMAT_VERSION)
