"""The results.json of `reid traffic`."""

from typing import Literal

from airsim_capture import Document

FORMAT_VERSION = 1

Placement = Literal["frames", "crops", "edge"]
"""Whole frames to the hub, crops to the hub, or matching at the edge."""


class Setting(Document):
    crops_per_s: float
    bandwidths_mbit_s: list[float]
    radio_mbit_s: float | None
    """None if the radio has the backhaul's."""
    radio_delay_ms: float
    backhaul_delay_ms: float
    jpeg_quality: int
    patience_s: float
    false_accepts: float
    threshold: float | None
    send_crops: str


class Run(Document):
    """The flight, sent once. A crop that is late has an infinite delay, and counts as a miss."""

    placement: Placement
    bandwidth_mbit_s: float
    in_time: float
    """The share of the crops that the hub had stored by the deadline."""
    radio_up_bytes: int
    radio_down_bytes: int
    backhaul_up_bytes: int
    backhaul_down_bytes: int
    radio_bytes_per_crop: float | None
    """Both ways, for each crop in time."""
    backhaul_bytes_per_crop: float | None
    p50_ms: float | None
    """From the camera to the hub's disk. None if the crop of that rank was late."""
    p99_ms: float | None
    answer_p50_ms: float | None
    """From the camera until the drone has its answer."""
    answer_p99_ms: float | None
    rank1: float | None
    """Of the crops of people in the index: the nearest crop was theirs."""
    identified: float | None
    """Of those: they were matched, and rightly."""
    misidentified: float | None
    false_accepts: float | None
    """Of the strangers' crops that were in time."""


class Traffic(Document):
    format_version: int = FORMAT_VERSION
    experiment: Literal["traffic"] = "traffic"
    flight: str
    model: str
    protocol: Literal["open-set"] = "open-set"
    protocol_description: str
    crops: int
    identities: int
    known_crops: int
    """Those of people in the index."""
    gallery: int
    gallery_people: int
    chance_rank1: float | None
    setting: Setting
    notes: list[str]
    runs: list[Run]
