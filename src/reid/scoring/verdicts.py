"""Down to which level a score holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from airsim_capture import InputError

Outcome = Literal["holds", "holds_throughout", "unlabelled", "too_few_people", "no_margin", "too_uncertain"]


@dataclass(frozen=True)
class HoldRule:
    """A score holds where its interval's lower end keeps `margin_kept` of the nearest level's margin over chance."""

    margin_kept: float = 0.8
    fewest_people: int = 10
    """Needed with an attribute, and again without it; twice as many for a verdict on identity."""

    def __post_init__(self) -> None:
        if not 0 < self.margin_kept <= 1:
            raise InputError(f"--margin-kept must be above 0 and at most 1, such as 0.8, not {self.margin_kept:g}.")


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    levels_held: int = 0
    """Counted from the nearest. A level that passes after one that failed does not count."""
    bar: float | None = None
    """What the interval's lower end had to reach."""


def judge(nearest: float, lower_ends: Sequence[float | None], chance: float, people: int, rule: HoldRule) -> Judgement:
    """`lower_ends` runs from the nearest level outwards, and `people` counts the smaller side."""
    if people < rule.fewest_people or lower_ends[0] is None:
        return Judgement("too_few_people")
    if lower_ends[0] <= chance + 1e-9:
        return Judgement("no_margin")
    bar = chance + rule.margin_kept * (nearest - chance)
    held = len(list(takewhile(lambda low: low is not None and low >= bar - 1e-9, lower_ends)))
    if not held:
        return Judgement("too_uncertain", bar=bar)
    return Judgement("holds_throughout" if held == len(lower_ends) else "holds", held, bar)
