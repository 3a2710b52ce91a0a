"""The results.json of `reid robustness` with several models."""

from typing import Literal

from airsim_capture import Document
from reid.results.robustness import Robustness
from reid.results.scores import Interval

FORMAT_VERSION = 1


class Difference(Document):
    """From the first model, on the same queries."""

    rank1: float
    rank1_interval: Interval
    map: float
    map_interval: Interval


class Contender(Document):
    name: str
    """The model's, with a number if two share one."""
    folder: str
    """Its own full report, relative to results.json."""
    differences: list[Difference]
    """By level."""
    results: Robustness


class Comparison(Document):
    format_version: int = FORMAT_VERSION
    experiment: Literal["comparison"] = "comparison"
    notes: list[str]
    models: list[Contender]

    @property
    def setting(self) -> Robustness:
        """What all share: the first model's results, with everyone's notes."""
        return self.models[0].results.model_copy(update={"notes": self.notes})
