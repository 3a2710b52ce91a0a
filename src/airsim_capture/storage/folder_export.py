"""The steps that the Market and COCO exports share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal, TypeVar

from airsim_capture.foundation.cores import usable_cores
from airsim_capture.foundation.ordered import map_in_order
from airsim_capture.foundation.progress import Progress
from airsim_capture.storage.card import card_text
from airsim_capture.storage.exported_folder import CARD_NAME, SIDE_FILE, ExportedFolder, ExportedPerson
from airsim_capture.storage.merging import Merged, Stretch

MOST_THREADS = 8

Job = TypeVar("Job")
Result = TypeVar("Result")


def convert_stretches(
    merged: Merged, read: Callable[[Stretch], Iterator[Job]], convert: Callable[[Job], Result], progress: Progress
) -> Iterator[Result]:
    """`read` runs on this thread, which alone touches the inputs, and `convert` on all cores."""
    with progress("Exporting", merged.rows_read) as advance:

        def jobs() -> Iterator[Job]:
            for stretch in merged.stretches():
                yield from read(stretch)
                advance(stretch.read)

        with closing(map_in_order(convert, jobs(), min(usable_cores(), MOST_THREADS))) as results:
            yield from results


def write_side_files(
    folder: Path, layout: Literal["market", "coco"], merged: Merged, ids: Mapping[int, int], layout_text: str
) -> None:
    """`ids` holds the number that each exported row of the people was given."""
    stored = merged.people
    people = [
        ExportedPerson(
            id=number, uid=stored.uids[row], name=stored.names[row], attributes=stored.attributes[row].tolist()
        )
        for row, number in ids.items()
    ]
    side = ExportedFolder(layout=layout, synthetic=not merged.real, control=merged.sources[0].control, people=people)
    (folder / SIDE_FILE).write_bytes(side.model_dump_json().encode())
    (folder / CARD_NAME).write_bytes(card_text(merged, layout_text).encode())
