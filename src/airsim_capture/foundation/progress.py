"""Progress reports. Library functions take a `Progress` and are silent by default; the commands pass `progress_bar`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]
"""Used as `with progress("Embedding", total) as advance: advance(done_just_now)`."""

LOG_INTERVAL_S = 10.0


@contextmanager
def no_progress(label: str, total: int) -> Iterator[Advance]:
    yield lambda steps: None


def progress_bar(label: str, total: int) -> AbstractContextManager[Advance]:
    """Shows the count and the time left on stderr: as a bar in a terminal, as a line now and then in a log."""
    return _live_bar(label, total) if sys.stderr.isatty() else _log_lines(label, total)


@contextmanager
def _live_bar(label: str, total: int) -> Iterator[Advance]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def _log_lines(label: str, total: int) -> Iterator[Advance]:
    started = logged = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        now = time.monotonic()
        if done and now - logged >= LOG_INTERVAL_S:
            logged = now
            left = timedelta(seconds=round((now - started) * max(total - done, 0) / done))
            print(f"{label}: {done:,}/{total:,}, {left} left", file=sys.stderr, flush=True)

    yield advance
