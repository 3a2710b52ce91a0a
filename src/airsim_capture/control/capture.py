"""Captures a plan into a folder, skipping what the folder already holds."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from airsim_capture.control.controller import take_shots
from airsim_capture.foundation.cores import usable_cores
from airsim_capture.foundation.progress import Progress, no_progress
from airsim_capture.people.person import Person
from airsim_capture.simulators.protocol import Simulator
from airsim_capture.storage.folder_writer import FolderWriter
from airsim_capture.storage.header import AnyPlan
from airsim_capture.storage.records import FailedShot, Flag


@dataclass(frozen=True)
class Captured:
    people: int
    captured: int
    already_there: int
    skipped: int
    """Pairs on the grid that cannot be."""
    failed: int
    last_failure: str | None
    crops: int
    """In the whole folder, as are the flagged ones."""
    flagged: dict[str, int]


def capture_into(
    writer: FolderWriter,
    simulator: Simulator,
    plan: AnyPlan,
    people: Sequence[Person],
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Captured:
    plan.check(people)
    people = writer.enrol(simulator.name, plan, people)
    planned = wanted = captured = failed = 0
    for person in people:
        keys = [view.key for view in plan.views(person)]
        planned += len(keys)
        wanted += sum(map(writer.lacks(person), keys))

    shots = (shot for person in people for shot in plan.shots(person, simulator, writer.lacks(person)))
    batches = take_shots(simulator, shots, writer.write_files, plan.keep, threads or usable_cores())
    last_failure = None
    with progress("Capturing", wanted) as advance, closing(batches):
        for batch in batches:
            entries = [outcome for outcome in batch if isinstance(outcome, bytes)]
            writer.journal(entries)
            captured += len(entries)
            for failure in (outcome for outcome in batch if isinstance(outcome, FailedShot)):
                writer.record_failure(failure)
                failed, last_failure = failed + 1, failure.reason
            advance(len(batch))

    flags = writer.finish().column("flags")
    flagged = {str(flag.name).lower(): count for flag in Flag if (count := int((flags & flag.value != 0).sum()))}
    skipped = plan.views_asked * len(people) - planned
    return Captured(len(people), captured, planned - wanted, skipped, failed, last_failure, len(flags), flagged)
