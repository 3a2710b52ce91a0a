"""Writes that leave either the old file or the whole new one."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from airsim_capture.foundation.errors import InputError, StorageError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns the system's refusal to write, such as a full disk, into one message."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(
            f"Cannot write {path}: {cause}. Finished work is kept; mend that and run the same command again."
        ) from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, which takes its place only if the block succeeds."""
    # The suffix is kept because some writers choose their format by it.
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def discard_drafts(path: Path) -> None:
    """Removes what killed writers of `path` left behind."""
    with writing_to(path):
        for draft in path.parent.glob(f".{glob.escape(path.stem)}.*.draft{glob.escape(path.suffix)}"):
            if draft.name.removeprefix(f".{path.stem}.").partition(".draft")[0].isdigit():
                draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")
