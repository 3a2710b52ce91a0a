"""Writes a capture folder, so that a kill at any moment loses no journalled crop."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from airsim_capture.foundation.atomic import discard_drafts, writing_to
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.images import encode_depth, encode_png
from airsim_capture.foundation.locks import sole_writer
from airsim_capture.foundation.names import file_stem
from airsim_capture.people.person import Person
from airsim_capture.storage.crop_table import TABLE_NAME, write_crop_table
from airsim_capture.storage.folder import JOURNAL_NAME, LAYER_FOLDERS, CaptureFolder, crop_file
from airsim_capture.storage.header import HEADER_NAME, AnyPlan, Header
from airsim_capture.storage.journal import pack_entry
from airsim_capture.storage.records import FailedShot, TakenCrop, shot_id

FAILURES_NAME = "failures.jsonl"


@contextmanager
def hold_folder(path: Path) -> Iterator["FolderWriter"]:
    """Makes or reopens a capture folder, as its only writer."""
    if not (path / HEADER_NAME).exists():
        for name in (TABLE_NAME, JOURNAL_NAME, FAILURES_NAME, *LAYER_FOLDERS.values()):
            if (path / name).exists():
                raise InputError(
                    f"{path} is no capture folder, and its {name} would be overwritten. Use another --out."
                )
    with sole_writer(path):
        for name in (HEADER_NAME, JOURNAL_NAME, TABLE_NAME):
            discard_drafts(path / name)
        yield FolderWriter(path)


class FolderWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._done = np.empty(0, np.int64)
        self._rows: dict[str, tuple[int, str]] = {}
        self._made_folders: set[tuple[str, str]] = set()

    def enrol(self, simulator: str, plan: AnyPlan, people: Sequence[Person]) -> list[Person]:
        """Adds the plan and the people, or refuses them. Returns the people as they are to be drawn."""
        header, captured = Header(simulator=simulator), set()
        if (self.path / HEADER_NAME).exists() and len(folder := CaptureFolder(self.path)):
            header, captured = folder.header, set(np.unique(folder.column("person")).tolist())
        try:
            header = header.extended(simulator, plan, people, captured)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        header.save(self.path)
        self._drop_unfinished()
        self._rows = {person.uid: (row, file_stem(person.name)) for row, person in enumerate(header.people)}
        return [header.people[self._rows[person.uid][0]] for person in people]

    def lacks(self, person: Person) -> Callable[[str], bool]:
        """Tells whether the person's view with a given key is still to be taken."""
        done = self._done

        def is_lacking(key: str) -> bool:
            shot = shot_id(person.uid, key)
            place = done.searchsorted(shot)
            return bool(place == len(done) or done[place] != shot)

        return is_lacking if len(done) else lambda key: True

    def write_files(self, crop: TakenCrop) -> bytes:
        """Safe on any thread. The crop counts only once the returned entry has been through `journal`."""
        row, stem = self._rows[crop.shot.subject.person.uid]
        pictures = {"image": crop.image, "mask": crop.mask, "parts": crop.parts, "frames": crop.frame}
        files = {layer: encode_png(pixels) for layer, pixels in pictures.items() if pixels is not None}
        if crop.depth_m is not None:
            files["depth"] = encode_depth(crop.depth_m)
        with writing_to(self.path):
            for layer, content in files.items():
                path = self.path / crop_file(layer, stem, crop.shot.key)
                if (layer, stem) not in self._made_folders:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    self._made_folders.add((layer, stem))
                path.write_bytes(content)
        return pack_entry(crop.record(row), crop.shot.key, files)

    def journal(self, entries: Iterable[bytes]) -> None:
        self._append(JOURNAL_NAME, b"".join(entries))

    def record_failure(self, failure: FailedShot) -> None:
        fields = {"person": failure.shot.subject.person.name, "view": failure.shot.key, "reason": failure.reason}
        self._append(FAILURES_NAME, f"{json.dumps(fields)}\n".encode())

    def finish(self) -> CaptureFolder:
        """Writes the table of crops, and returns the folder as it now stands."""
        folder = CaptureFolder(self.path)
        write_crop_table(folder)
        if (self.path / FAILURES_NAME).exists() and not folder.count_missing():
            (self.path / FAILURES_NAME).unlink()
        return folder

    def _drop_unfinished(self) -> None:
        folder = CaptureFolder(self.path)
        intact = folder.files_intact()
        self._done = np.sort(folder.column("shot")[intact])
        folder.journal.keep_only(intact)
        # Until `finish` writes it again, the table would be taken for whole.
        (self.path / TABLE_NAME).unlink(missing_ok=True)

    def _append(self, name: str, content: bytes) -> None:
        with writing_to(self.path), (self.path / name).open("ab") as file:
            file.write(content)
