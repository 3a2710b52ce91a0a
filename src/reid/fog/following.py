"""Keeps an edge on the hub's latest release. The old pair answers until the new one is loaded and has been tried."""

import hashlib
import math
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from airsim_capture import Document, InputError, StorageError, parse_versioned, write_atomically, writing_to
from reid.fog.client import AwayError, Peer
from reid.fog.edge import Edge
from reid.fog.matcher import Matcher, MatchRule
from reid.fog.messages import ReleaseId
from reid.fog.releases import FOREIGN_NAME, MOST_BYTES, read_manifest, unpack_release
from reid.models.loading import Precision, load_model
from reid.search.index import open_index

FORMAT_VERSION = 1
RECORD_NAME = "adopted.json"
RETRY_S = 5.0

Offer = tuple[str, float | None]
"""A release and when it was published, so that publishing it again gives one that failed another try."""


class Adopted(Document):
    format_version: int = FORMAT_VERSION
    release: ReleaseId
    replaces: str
    """The build of the index that the edge was started with."""


@dataclass
class Follower:
    hub: Peer
    folder: Path
    """The edge's own."""
    started_with: str
    device: str
    precision: Precision
    rule: MatchRule
    note: Callable[[str], None]
    _thread: threading.Thread | None = None
    _retry_at: dict[Offer, float] = field(default_factory=dict)

    def resume(self) -> Matcher | None:
        """The release of the last run, so that a restart does not go back to the old pair while the hub is away."""
        if not (record := self.folder / RECORD_NAME).is_file():
            return None
        try:
            adopted = parse_versioned(record, record.read_bytes(), Adopted, FORMAT_VERSION, "")
            return self._load(adopted.release) if adopted.replaces == self.started_with else None
        except (InputError, OSError) as error:
            self.note(f"The last release cannot be used, and will be fetched again: {error}")
            return None

    def follow(self, edge: Edge, release: str, published: float | None) -> None:
        """Returns at once."""
        if self._thread and self._thread.is_alive():
            return
        if release == edge.matcher.release:
            edge.trouble = None
        elif time.monotonic() >= self._retry_at.get((release, published), -math.inf):
            self._thread = threading.Thread(target=self._adopt, args=(edge, release, published), daemon=True)
            self._thread.start()

    def _adopt(self, edge: Edge, release: str, published: float | None) -> None:
        try:
            self._fetch(release)
            matcher = self._load(release)
            adopted = Adopted(release=release, replaces=self.started_with)
            write_atomically(self.folder / RECORD_NAME, adopted.model_dump_json())
        except Exception as error:  # No release, however broken, may stop an edge that works.
            may_pass = isinstance(error, AwayError | StorageError)
            self._retry_at = {(release, published): time.monotonic() + RETRY_S if may_pass else math.inf}
            edge.trouble = f"Release {release[:8]} was not taken up: {error}"
            self.note(edge.trouble)
        else:
            edge.matcher, edge.trouble = matcher, None
            self.note(f"Now on release {release[:8]}: {matcher.name}, with {len(matcher.index):,} crops.")
        for folder in self._releases.glob("*"):
            if folder.name != edge.matcher.release:
                # Windows keeps files that are still mapped. They go after the next swap.
                shutil.rmtree(folder, ignore_errors=True)

    @property
    def _releases(self) -> Path:
        return self.folder / "releases"

    def _fetch(self, release: str) -> None:
        folder, digest = self._releases / release, hashlib.sha256()
        archive = folder / "download.zip"
        shutil.rmtree(folder, ignore_errors=True)
        with writing_to(archive):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.hub.stream("GET", f"/releases/{release}") as response, archive.open("wb") as file:
                for chunk in response.iter_raw():
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > MOST_BYTES:
                        break
            if digest.hexdigest() != release:
                raise InputError("it is not the file that was published. Publish it again.")
            unpack_release(archive, folder)
            archive.unlink()

    def _load(self, release: str) -> Matcher:
        folder = self._releases / release
        manifest, attributes = read_manifest(folder), folder / "attributes"
        model = load_model(
            folder / "model" / FOREIGN_NAME if manifest.preprocess else folder / "model",
            self.device,
            self.precision,
            preprocess=manifest.preprocess,
            attribute_model=attributes if attributes.is_dir() else None,
        )
        return Matcher(model, open_index(folder / "index"), self.rule, release)
