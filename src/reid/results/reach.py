"""What a sweep keeps for `reid range`: scores by camera pitch and by size, for galleries of several sizes."""

from airsim_capture import Document
from reid.results.scores import Interval

FALSE_ACCEPTS = 0.01
EVERYONE = "all"


class Bounded(Document):
    value: float
    interval: Interval


class ReachScores(Document):
    pixel_height: float
    rank1: dict[str, Bounded]
    """By the number of people in the gallery: "10" and "100" where there are more than that, and "all"."""
    true_accepts: Bounded | None
    """At `FALSE_ACCEPTS`; null where there are too few strangers to set such a threshold."""


class ReachCell(ReachScores):
    """The queries of one pitch at one level."""

    metres_per_pixel: float | None
    """At the person: distance over focal length. Null where the data set does not know them."""
    people: int
    queries: int


class ReachCurve(Document):
    pitch_deg: float | None
    """Below the horizon: the median of its queries', or null for those whose pitch is unknown."""
    pitch_span_deg: Interval | None
    cells: list[ReachCell]
    """Largest first."""
