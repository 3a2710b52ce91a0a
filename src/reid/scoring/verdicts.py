"""Down to which level a score holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from airsim_capture import InputError

Outcome = Literal["holds", "holds_throughout", "unlabelled", "too_few_people", "no_margin", "too_uncertain"]

_ROUNDING = 1e-9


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
    first_lost: int | None = None
    """The level from which the whole interval stays under the bar. Levels between held and lost are undecided."""


def judge(
    nearest: float, intervals: Sequence[tuple[float, float] | None], chance: float, people: int, rule: HoldRule
) -> Judgement:
    """`intervals` runs from the nearest level outwards, and `people` counts the smaller side."""
    if people < rule.fewest_people or intervals[0] is None:
        return Judgement("too_few_people")
    if intervals[0][0] <= chance + _ROUNDING:
        return Judgement("no_margin")
    bar = chance + rule.margin_kept * (nearest - chance)
    held = len(list(takewhile(lambda it: it is not None and it[0] >= bar - _ROUNDING, intervals)))
    lost = len(list(takewhile(lambda it: it is not None and it[1] < bar - _ROUNDING, reversed(intervals))))
    outcome: Outcome = "holds_throughout" if held == len(intervals) else "holds" if held else "too_uncertain"
    return Judgement(outcome, held, bar, len(intervals) - lost if lost else None)
