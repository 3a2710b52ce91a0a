"""What a capture from Unreal must remember: where people stood before it moved them, and which stage a folder used."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from airsim_capture.foundation.atomic import write_atomically, writing_to
from airsim_capture.foundation.documents import Document
from airsim_capture.foundation.errors import StorageError
from airsim_capture.foundation.locks import sole_writer
from airsim_capture.foundation.names import file_stem
from airsim_capture.foundation.versions import parse_versioned
from airsim_capture.scenes.scene import Spot
from airsim_capture.simulators.airsim.connection import Address
from airsim_capture.simulators.airsim.stagehand import Home

FORMAT_VERSION = 1
STAGE_NAME = "stage.json"
STATE_VARIABLE = "AIRSIM_CAPTURE_STATE"


class _Versioned(Document):
    format_version: int = FORMAT_VERSION


class _Homes(_Versioned):
    homes: dict[str, Home]


class StageRecord(_Versioned):
    stage: Spot | None
    """None where people were captured in place."""

    @classmethod
    def load(cls, folder: Path) -> "StageRecord | None":
        return _load(cls, folder / STAGE_NAME)

    def save(self, folder: Path) -> None:
        write_atomically(folder / STAGE_NAME, self.model_dump_json())


class HomeFile:
    """One for each server, not for each capture folder: whatever command connects next must find it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> dict[str, Home]:
        stored = _load(_Homes, self.path)
        return stored.homes if stored else {}

    def save(self, homes: Mapping[str, Home]) -> None:
        if homes:
            write_atomically(self.path, _Homes(homes=dict(homes)).model_dump_json())
        else:
            with writing_to(self.path):
                self.path.unlink(missing_ok=True)


@contextmanager
def hold_homes(address: Address) -> Iterator[HomeFile]:
    """Also keeps out a second capture from the same server, which would move the camera and the people of the first."""
    state = Path(os.environ.get(STATE_VARIABLE) or Path.home() / ".airsim-capture")
    host = "127.0.0.1" if address.host in ("localhost", "::1") else address.host
    folder = state / file_stem(f"{host}-{address.port}")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(sole_writer(folder))
        except StorageError as error:
            if error.__cause__:
                raise
            raise StorageError(f"Another capture is using {address}. Wait for it to finish.") from None
        yield HomeFile(folder / "homes.json")


Record = TypeVar("Record", bound=_Versioned)


def _load(model: type[Record], path: Path) -> Record | None:
    if not path.exists():
        return None
    return parse_versioned(path, path.read_bytes(), model, FORMAT_VERSION, "Delete it, and restart Play in Unreal.")
