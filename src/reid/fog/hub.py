"""The hub: it stores what edges report, shows it, and hands out releases."""

import hashlib
import os
import threading
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi import Path as PathPart
from fastapi.responses import FileResponse, HTMLResponse
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from airsim_capture import StorageError, check_format_version, writing_to
from reid.fog import releases
from reid.fog.guard import Guard, Traffic
from reid.fog.messages import FORMAT_VERSION, MSGPACK, RefusedError, Report, image_kind, pack, parse, unpack
from reid.fog.overview import Contact, overview
from reid.fog.serving import new_api, own_folder
from reid.fog.sightings import Row, Sightings, described

MOST_EDGES = 1000
"""That are listed on the page."""
MOST_ROWS = 1000
SWEEP_S = (0.5, 60.0)
"""The least and the most time between sweeps for what has expired."""

_LARGEST_NUMBER = 2**63 - 1


class Hub:
    def __init__(self, folder: Path, sightings: Sightings) -> None:
        self.sightings, self.contacts = sightings, dict[str, Contact]()
        self._releases, self._lock = folder / "releases", threading.Lock()
        for draft in self._releases.glob("*.draft"):
            draft.unlink()

    def take(self, body: bytes) -> bytes:
        """From an edge's report to its receipt."""
        fields = unpack(body)
        if isinstance(fields, dict) and isinstance(version := fields.get("format_version"), int):
            check_format_version(Path("The edge's report"), version, FORMAT_VERSION)
        report = parse(Report, fields)
        wanted, release = self.sightings.store(report), self.sightings.release() or {}
        with self._lock:
            contact = self.contacts.pop(report.edge, None) or Contact()
            contact.heard, contact.status = time.time(), report.status or contact.status
            contact.received.add(len(body))
            self.contacts[report.edge] = contact
            if len(self.contacts) > MOST_EDGES:
                del self.contacts[next(iter(self.contacts))]
        return pack({"wanted": wanted, "release": release.get("id"), "published": release.get("published")})

    def overview(self) -> Row:
        with self._lock:
            contacts = dict(self.contacts)
        return overview(self.sightings, contacts)

    def release_file(self, release: str) -> Path:
        return self._releases / f"{release}.zip"

    async def receive_release(self, chunks: AsyncIterator[bytes]) -> None:
        draft, digest = self._releases / f"{token_hex(8)}.draft", hashlib.sha256()
        try:
            with writing_to(draft):
                self._releases.mkdir(mode=0o700, exist_ok=True)
                with draft.open("wb") as file:
                    async for chunk in chunks:
                        digest.update(chunk)
                        await run_in_threadpool(file.write, chunk)
                    file.flush()
                    await run_in_threadpool(os.fsync, file.fileno())
                await run_in_threadpool(self._publish, draft, digest.hexdigest())
        finally:
            draft.unlink(missing_ok=True)

    def _publish(self, draft: Path, release: str) -> None:
        manifest, file = releases.check_release(draft), self.release_file(release)
        with self._lock:
            try:
                draft.replace(file)
            except PermissionError:  # On Windows, while an edge reads this very release.
                if not file.is_file():
                    raise
            self.sightings.add_release(release, manifest.model, manifest.crops)
            for older in set(self._releases.glob("*.zip")) - {file}:
                with suppress(OSError):  # On Windows, while an edge still reads it.
                    older.unlink()


@contextmanager
def open_hub(folder: Path, keep_s: float | None, note: Callable[[str], None]) -> Iterator[Hub]:
    stopping = threading.Event()

    def sweep() -> None:
        while not stopping.wait(min(max(sightings.keep_s / 10, SWEEP_S[0]), SWEEP_S[1])):
            try:
                sightings.expire()
            except StorageError as error:
                note(str(error))

    with own_folder(folder), closing(Sightings(folder, keep_s)) as sightings:
        sightings.expire()
        (sweeper := threading.Thread(target=sweep, daemon=True)).start()
        try:
            yield Hub(folder, sightings)
        finally:
            stopping.set()
            sweeper.join()


def hub_app(hub: Hub, token: str) -> Guard:
    api = new_api("reid hub")
    api.get("/", response_class=HTMLResponse, name="page")(lambda: _page(200, {}))
    _add_sightings(api, hub)
    _add_releases(api, hub)
    return Guard(api, token, Traffic(), {"/release": releases.MOST_BYTES}, _page)


def _add_sightings(api: FastAPI, hub: Hub) -> None:
    @api.post("/sightings")
    async def report(request: Request) -> Response:
        """An edge's report, in MessagePack."""
        return Response(await run_in_threadpool(hub.take, await request.body()), media_type=MSGPACK)

    @api.get("/sightings")
    def sightings(
        after: Annotated[int, Query(ge=0, le=_LARGEST_NUMBER, description="The last `number` that you have.")] = 0,
        limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = MOST_ROWS,
        drone: str | None = None,
        person: str | None = None,
        whole: Annotated[bool, Query(description="With pictures and embeddings, in MessagePack.")] = False,
    ) -> Response:
        """Oldest first."""
        rows = {"sightings": described(hub.sightings.after(after, limit, drone, person, whole))}
        return Response(pack(rows), media_type=MSGPACK) if whole else _json(rows)

    @api.get("/sightings/{number}/picture")
    def picture(number: Annotated[int, PathPart(ge=0, le=_LARGEST_NUMBER)]) -> Response:
        return _image(hub.sightings.picture(number))

    @api.get("/gallery/{key}")
    def gallery_picture(key: str) -> Response:
        return _image(hub.sightings.gallery_picture(key))

    @api.get("/status")
    def status() -> Response:
        """What the page shows."""
        return _json(hub.overview())


def _add_releases(api: FastAPI, hub: Hub) -> None:
    @api.put("/release")
    async def publish(request: Request) -> Response:
        """What `reid hub publish` sends."""
        await hub.receive_release(request.stream())
        return _json(await run_in_threadpool(hub.sightings.release))

    @api.get("/release")
    def latest_release() -> Response:
        return _json(hub.sightings.release())

    @api.get("/releases/{release}")
    def download(release: Annotated[str, PathPart(pattern=r"^[0-9a-f]{64}$")]) -> Response:
        if not hub.release_file(release).is_file():
            raise RefusedError(410, "The hub keeps only the latest release.")
        return FileResponse(hub.release_file(release))


def _json(fields: object) -> Response:
    return Response(to_json(fields), media_type="application/json")


def _image(content: bytes | None) -> Response:
    if content is None:
        raise RefusedError(404, "There is no such picture: it has expired, or the edge did not send it.")
    return Response(content, media_type=f"image/{image_kind(content)}")


def _page(status: int, headers: Mapping[str, str]) -> Response:
    """It holds no data, and asks for the token. The browser runs no script or style but these two."""
    page, style, script = (
        files("reid.fog").joinpath("page", name).read_text("utf-8") for name in ("live.html", "live.css", "live.js")
    )
    style_hash, script_hash = (b64encode(hashlib.sha256(it.encode()).digest()).decode() for it in (style, script))
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "connect-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    page = page.replace("/* live.css */", style).replace("/* live.js */", script)
    return HTMLResponse(page, status, {**headers, "Content-Security-Policy": policy})
