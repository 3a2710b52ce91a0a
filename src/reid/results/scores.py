"""The parts that the results of all experiments share. Every score and share is from 0 to 1."""

from airsim_capture import Document

Interval = tuple[float, float]


class Setting(Document):
    """What was tested on what, and how."""

    data: str
    synthetic: bool
    control: bool
    """The data was rendered without the person, so every score should be at chance."""
    model: str
    model_fingerprint: str
    protocol: str
    protocol_description: str
    identities: int
    gallery: int
    chance_rank1: float
    chance_map: float
    seen_people_left_out: int
    flagged_crops_left_out: int
    queries_without_match: int
    notes: list[str]


class AttributeScore(Document):
    """Of one attribute, or the mean over a group of them."""

    accuracy: float
    accuracy_interval: Interval
    majority_accuracy: float
    balanced_accuracy: float | None
    balanced_accuracy_interval: Interval | None


class GroupScore(AttributeScore):
    color_accuracy: float | None
    """How often a garment's colour is named rightly, for the two colour groups."""
    color_accuracy_interval: Interval | None


class QueryScores(Document):
    """The scores of one set of queries."""

    rank1: float
    rank5: float
    rank10: float
    map: float
    minp: float
    queries: int
    rank1_interval: Interval
    map_interval: Interval
    attributes: dict[str, AttributeScore]
    groups: dict[str, GroupScore]


class Evaluation(Setting, QueryScores):
    format_version: int = 1
