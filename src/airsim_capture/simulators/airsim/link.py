"""A connection that outlives failures.

After a failure it matters whether Unreal is still in the same Play session. If so, the call is simply repeated. If not,
everything that was set up is gone, and the whole action that the call was part of starts again.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from airsim_capture.foundation.errors import SimulatorError, ViewError
from airsim_capture.simulators.airsim.client import AirSimClient, detect_dialect
from airsim_capture.simulators.airsim.connection import (
    Connection,
    DroppedError,
    LinkError,
    RemoteError,
    StalledError,
)
from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.options import UnrealOptions

MOST_TRIES = 4
MOST_ACTIONS_LOST_IN_A_ROW = 3
MOST_FRAMES_AWAITED = 4
"""Each holds one of the server's five threads until Unreal draws again. The last is needed to send people home."""
AWAY_FROM_START_M = 0.5

Result = TypeVar("Result")


class _StartOverError(LinkError):
    """Repeating the one call would not do."""


class Link:
    """The `Connection` under its own `client`."""

    def __init__(self, connection: Connection, options: UnrealOptions) -> None:
        self.address, self.reads_floats_quickly = connection.address, connection.reads_floats_quickly
        self.client = AirSimClient(self, _first_contact(connection), camera=options.camera)
        self.epoch = 0
        """Rises whenever nothing that was set up in Unreal can be relied on any more."""
        self.is_lost = False
        self.overdue: list[tuple[str, list[Any]]] = []
        """Calls that went unanswered, and so may yet take effect at any time."""
        self._connection = connection
        self.options = options
        self._checked_epoch = -1
        self._actions_lost = self._frames_awaited = 0

    def persist(self, action: Callable[[], Result], uses_camera: bool = True) -> Result:
        """Runs `action`, again from its start if Unreal may have been restarted meanwhile."""
        for _ in range(MOST_TRIES):
            try:
                if uses_camera and self._checked_epoch != self.epoch:
                    self.client.check_names(self.options.vehicle)
                    self._checked_epoch = self.epoch
                result = action()
            except LinkError as error:
                lost = error
                self.epoch += 1
                if not isinstance(error, _StartOverError):
                    break
            else:
                self._actions_lost = 0
                return result
        self._actions_lost += 1
        raise (SimulatorError if self._actions_lost >= MOST_ACTIONS_LOST_IN_A_ROW else ViewError)(str(lost))

    def ask(self, method: str, *arguments: Any) -> Any:
        """One call about the level."""
        return self.persist(lambda: self.client.call(method, *arguments), uses_camera=False)

    def call(self, method: str, arguments: list[Any], extra_s: float = 0.0) -> Any:
        for _ in range(MOST_TRIES):
            try:
                return self._call_once(method, arguments, extra_s)
            except LinkError as error:
                lost = error
                if isinstance(error, StalledError):
                    self.overdue.append((method, arguments))
                if not self._returns_unchanged(error) or method == "simSpawnObject":
                    raise _StartOverError(str(error)) from None
        raise lost

    def close(self) -> None:
        self._connection.close()

    def _call_once(self, method: str, arguments: list[Any], extra_s: float) -> Any:
        if method != "simGetImages":
            return self._connection.call(method, arguments, extra_s)
        try:
            images = self._connection.call(method, arguments, extra_s)
        except StalledError as error:
            self._frames_awaited += 1
            if self._frames_awaited >= MOST_FRAMES_AWAITED:
                raise SimulatorError(f"{error} Finished views are kept: run the same command again to go on.") from None
            raise
        self._frames_awaited = 0
        return images

    def _returns_unchanged(self, error: LinkError) -> bool:
        """Waits for the server. A new Play session has the vehicle at its start, where we seldom leave it."""
        deadline = time.monotonic() + self.options.timeout_s
        for tries in count(1):
            try:
                probe = AirSimClient(self._connection, detect_dialect(self._connection), self.client.vehicle)
                self.client.dialect = probe.dialect
                return math.hypot(*probe.call("simGetVehiclePose").position[:2]) > AWAY_FROM_START_M
            except RemoteError:
                return False
            except LinkError:
                if tries >= MOST_TRIES and time.monotonic() > deadline:
                    break
                time.sleep(min(0.05 * tries, 1.0))
        self.is_lost = True
        raise SimulatorError(f"{error} Finished views are kept: run the same command again to go on.")


def _first_contact(connection: Connection) -> Dialect:
    """A server that is not there, or is silent, is reported at once."""
    for _ in range(MOST_TRIES - 1):
        with suppress(DroppedError):
            return detect_dialect(connection)
    return detect_dialect(connection)
