"""The results.json of `reid range`."""

from typing import Literal

from airsim_capture import Document
from reid.results.reach import ReachScores
from reid.results.scores import Setting

Outcome = Literal["within_sweep", "at_least", "not_met"]
"""The limit was found; it lies beyond the farthest level measured; or the target is met at no level."""


class Camera(Document):
    width_px: int
    height_px: int
    hfov_deg: float
    dfov_deg: float
    focal_px: float


class Point(ReachScores):
    """A place in the air, for the new camera. Distance and altitude are null where the pitch is unknown."""

    distance_m: float | None
    altitude_m: float | None
    """Above the person's feet; also null for a camera that does not look down."""


class Limit(Document):
    gallery: str
    """A key of `Point.rank1`."""
    people: int
    outcome: Outcome
    point: Point | None
    """The farthest at which the target is met."""


class PitchRange(Document):
    pitch_deg: float | None
    degraded: bool
    limits: list[Limit]
    at_altitude: Point | None
    """At the altitude that was asked about, if the sweep covers it at this pitch."""
    points: list[Point]
    """The sweep's levels, nearest first."""


class Range(Document):
    format_version: int = 1
    experiment: Literal["range"] = "range"
    package_version: str
    camera: Camera
    target: float
    false_accepts: float
    confidence: float
    asked_altitude_m: float | None
    synthetic: bool
    upper_bound: bool
    profile: str | None
    """Of the camera's faults, in the ranges that are `degraded`."""
    ranges: list[PitchRange]
    transfer: list[str] | None
    """What the transfer report found; null if none was given."""
    caveats: list[str]
    sweep: Setting
