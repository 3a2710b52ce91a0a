"""A query and its ranked answers, ready to draw."""

from dataclasses import dataclass

from airsim_capture import Pixels


@dataclass(frozen=True, eq=False)
class Answer:
    image: Pixels
    rank: int
    is_match: bool


@dataclass(frozen=True, eq=False)
class RankedQuery:
    image: Pixels
    person: str
    pixel_height: int
    average_precision: float
    answers: list[Answer]
    """The first few, and then the first true match if it is not among them."""
