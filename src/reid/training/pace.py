"""How much of the budget is spent, by the clock or by the count of steps."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airsim_capture import Document
from reid.training.recipe import Budget

FEWEST_STEPS = 3
CHORE_SHARE = 0.025


class Position(Document):
    step: int = 0
    seconds: float = 0.0
    share: float = 0.0


class Pace:
    """A budget in minutes is wall time: starting, validating and saving are all inside it."""

    def __init__(
        self,
        budget: Budget,
        steps_per_epoch: int,
        started: float,
        resumed: Position,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`started` is the clock's reading when this command began."""
        self.step, self.share = resumed.step, resumed.share
        self.reserve_s = 0.0
        """Kept back for the work after the last step."""
        self._total_steps = max(1, round(budget.epochs * steps_per_epoch)) if budget.epochs else None
        self._total_s = 60 * (budget.minutes or 0)
        self._clock, self._origin = clock, started - resumed.seconds
        self._counted_s = self.seconds

    @property
    def seconds(self) -> float:
        return self._clock() - self._origin

    @property
    def position(self) -> Position:
        return Position(step=self.step, seconds=self.seconds, share=self.share)

    @property
    def left(self) -> tuple[int, str]:
        """What is left of the budget, and its unit."""
        unit = "steps" if self._total_steps else "seconds"
        return round((1 - self.share) * (self._total_steps or self._total_s)), unit

    def count_step(self) -> None:
        self.step += 1
        if self._total_steps:
            self.share = self.step / self._total_steps
            return
        # What is left of the schedule is spread over the time that is left, so it never runs backwards.
        left_s = self._total_s - self.reserve_s - self._counted_s
        taken_s = self.seconds - self._counted_s
        self._counted_s += taken_s
        share = self.share + (1 - self.share) * taken_s / left_s if taken_s < left_s else 1.0
        self.share = min(share, self.step / FEWEST_STEPS)


class Chore:
    """Work beside training, such as saving. It is due only so often that it takes `CHORE_SHARE` of the time."""

    def __init__(self, least_gap_s: float = 0.0) -> None:
        self.took_s = 0.0
        self._least_gap_s = least_gap_s
        self._finished = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._finished >= max(self._least_gap_s, self.took_s / CHORE_SHARE)

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._finished = time.monotonic()
        self.took_s = self._finished - began
