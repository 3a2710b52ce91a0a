"""How far along a sweep a score meets a target. Places between levels are fractions, and there are none beyond."""

from collections.abc import Sequence
from itertools import takewhile


def farthest_meeting(values: Sequence[float], lows: Sequence[float], target: float) -> float | None:
    """The last place at which the interval's lower end is at `target`, counting levels from the nearest.

    A level whose score is itself under the target ends the search, so a lucky one behind it does not count.
    """
    open_levels = len(list(takewhile(lambda value: value >= target, values)))
    last = next((level for level in reversed(range(open_levels)) if lows[level] >= target), None)
    if last is None or last == len(lows) - 1:
        return last
    # A percentile interval can, rarely, lie above its own score.
    next_low = min(lows[last + 1], values[last + 1])
    return last + (lows[last] - target) / (lows[last] - next_low)
