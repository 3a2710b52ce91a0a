"""Picks a few items that stand for many."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items at even steps, with the first and the last among them."""
    count = min(most, len(items))
    return [items[round(index * (len(items) - 1) / max(count - 1, 1))] for index in range(count)]
