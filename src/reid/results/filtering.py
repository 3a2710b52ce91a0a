"""The results.json of `reid filter`. Shares and gains are on the scale of 0 to 1; counts are means over queries."""

from typing import Literal

from airsim_capture import Document
from reid.results.robustness import Station
from reid.results.scores import Interval, Setting

FORMAT_VERSION = 1


class Source(Document):
    """Where a Top(n,m) filter gets its colours."""

    name: str
    oracle: bool
    """It reads labels of the test people, which no real search has."""
    title: str
    description: str


class Ranked(Document):
    rank1: float
    rank5: float
    rank10: float
    map: float
    search_ms: float
    """For one query by itself, from its features to its best ten, with any filter's own time."""


class Filtered(Ranked):
    images: float
    ids: float
    tp: float | None
    """Crops not labelled with the query's colours, and removed. These four are null without labels."""
    fp: float | None
    """Not labelled with them, and kept."""
    tn: float | None
    """Labelled with them, and kept."""
    fn: float | None
    """Labelled with them, and removed."""
    kept: float
    match_recall: float
    match_recall_interval: Interval
    rank1_gain: float
    rank1_gain_interval: Interval
    rank5_gain: float
    filter_ms: float


class Criterion(Document):
    source: str
    oracle: bool
    upper: int
    lower: int
    best_on_test: bool
    """The highest Rank-1 of its source's nine. Choosing by it is an oracle too."""

    @property
    def label(self) -> str:
        return f"Top({self.upper},{self.lower})"


class TopRow(Filtered, Criterion):
    pass


class Reading(Document):
    """One account of how the paper came to its gain, as a change from the proper unfiltered score."""

    name: str
    title: str
    oracle: bool
    rank1: float
    rank1_gain: float
    rank1_gain_interval: Interval
    errors_removed: float | None
    """The gain, as a share of the unfiltered errors."""
    outcome: Literal["gain", "loss", "no clear change"]


class FilterLevel(Station):
    queries: int
    unfiltered: Ranked
    rows: list[TopRow]
    readings: list[Reading]

    def rows_of(self, source: Source) -> list[TopRow]:
        return [row for row in self.rows if row.source == source.name]

    def loosest(self, source: Source) -> TopRow:
        """Top(3,3)"""
        return self.rows_of(source)[-1]

    def best(self, source: Source) -> TopRow:
        return next(row for row in self.rows_of(source) if row.best_on_test)


class CalibratedRow(Filtered, Station):
    rank1_unfiltered: float
    map_unfiltered: float
    search_ms_unfiltered: float


class Outfit(Document):
    upper: str
    lower: str


class FailedCrop(Document):
    file: str
    """Relative to results.json."""
    predicted: Outfit


Cause = Literal["query", "gallery", "both", "neither", "unlabelled"]
"""Whose likeliest colours differ from the person's label."""


class Failure(Document):
    person: str
    labelled: Outfit | None
    lost: int
    matches: int
    cause: Cause
    query: FailedCrop
    gallery: FailedCrop


class Failures(Document):
    """The true matches that one filter removes at the level in focus."""

    title: str
    lost: int
    matches: int
    causes: dict[Cause, int]
    examples: list[Failure]
    """One pair each of the people who lose most."""


class Filtering(Setting):
    format_version: int = FORMAT_VERSION
    experiment: Literal["filter"] = "filter"
    package_version: str
    sweep: Literal["distance_m", "area"]
    nominal_heights: bool
    sources: list[Source]
    """The first is the default, and uses no label."""
    levels: list[FilterLevel]
    """From the nearest or largest outwards."""
    focus: int
    """The level nearest in pixel height to the paper's headline, 16% of a Market crop's area."""
    keep: float
    calibration_people: int
    calibrated: list[CalibratedRow]
    """A row for each level; empty if the model has no calibrated filter."""
    failures: list[Failures]
    timed_queries: int
    cores: int
