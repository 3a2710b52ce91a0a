"""Runs tiers as processes of their own, which end when their starter does, however that ends."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from airsim_capture import ToolkitError

_CHILD_MARK = "REID_FOG_CHILD"
_STOP_S = 5


class Tier:
    def __init__(self, *arguments: object) -> None:
        self.name = f"reid {arguments[0]}"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "reid.cli", *map(str, arguments), "--json"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, _CHILD_MARK: "1"},
        )
        self._url: str | None = None

    @property
    def url(self) -> str:
        """Waits until the server is ready."""
        if self._url is None:
            assert self.process.stdout
            if not (line := self.process.stdout.readline()):
                raise self.failure()
            self._url = str(json.loads(line)["url"])
        return self._url

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    def failure(self) -> ToolkitError:
        return ToolkitError(f"`{self.name}` has stopped. Mend what it says above, and start again.")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.communicate(timeout=_STOP_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()


@contextmanager
def running(*arguments: object) -> Iterator[Tier]:
    tier = Tier(*arguments)
    try:
        yield tier
    finally:
        tier.stop()


def end_with_starter() -> None:
    """Call it after the imports: on Windows, a thread that waits on stdin can block the loading of a library."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(0)

    if os.environ.get(_CHILD_MARK):
        threading.Thread(target=wait, daemon=True).start()
