"""The answer to one search of an index."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    rank: int
    score: float
    """For an image, the cosine of the two embeddings; otherwise, the probability that the conditions hold."""
    row: int
    """Its place in the index, which never changes."""
    name: str
    """Its file, or FILE.h5#ROW."""
    person: str | None
    """Where the data set names one."""
    pixel_height: int
    attributes: dict[str, str | bool]
    """Predicted."""


@dataclass(frozen=True)
class Search:
    attributes: dict[str, str | bool] | None
    """Predicted for the query, if that was an image."""
    compared: int
    """How many crops passed the filters."""
    gallery: int
    hits: list[Hit]
