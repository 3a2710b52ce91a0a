"""Slow links, for finding out what a placement costs before it is built."""

import asyncio
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from airsim_capture import InputError

SEGMENT_BYTES = (1460, 2**16)
SEGMENT_S = 0.002
"""A relay passes bytes on in pieces that take about this long, so that two links in a row overlap as real ones do."""
SEGMENTS_IN_FLIGHT = 1024
"""On one connection and in one direction, beyond which the sender is held back."""


def check_link(mbit_per_s: float, delay_ms: float) -> None:
    if not (mbit_per_s >= 0.001 and 0 <= delay_ms <= 10_000):
        raise InputError("A bandwidth must be at least 0.001 Mbit/s, and a delay from 0 to 10,000 ms.")


@dataclass
class Lane:
    """One direction of a link. What is sent waits its turn, crosses at the lane's rate, and arrives a delay later."""

    mbit_per_s: float = math.inf
    delay_ms: float = 0.0
    carried_bytes: int = 0
    _free_at: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        check_link(self.mbit_per_s, self.delay_ms)

    @property
    def segment_bytes(self) -> int:
        return int(min(max(SEGMENT_S * self.mbit_per_s * 1e6 / 8, SEGMENT_BYTES[0]), SEGMENT_BYTES[1]))

    def arrival(self, size_bytes: int) -> float:
        """When what is sent now arrives, by `time.monotonic`."""
        with self._lock:
            self._free_at = max(self._free_at, time.monotonic()) + 8 * size_bytes / (self.mbit_per_s * 1e6)
            return self._free_at + self.delay_ms / 1000

    def carry(self, size_bytes: int, stopping: threading.Event) -> None:
        """Returns once it has arrived."""
        if (wait_s := self.arrival(size_bytes) - time.monotonic()) > 0:
            stopping.wait(wait_s)
        with self._lock:
            self.carried_bytes += size_bytes


@dataclass(frozen=True)
class Link:
    up: Lane = field(default_factory=Lane)
    down: Lane = field(default_factory=Lane)

    @classmethod
    def of(cls, mbit_per_s: float, delay_ms: float) -> "Link":
        return cls(Lane(mbit_per_s, delay_ms), Lane(mbit_per_s, delay_ms))


class Relay:
    """Passes TCP on loopback to `target_port` over its `link`, which counts every byte and may be exchanged."""

    def __init__(self, target_port: int, link: Link) -> None:
        self.link, self._target_port, self.port = link, target_port, 0
        self._listening, self._loop = threading.Event(), asyncio.new_event_loop()
        self._stopping, self._thread = asyncio.Event(), threading.Thread(target=self._run, daemon=True)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._thread.start()
        self._listening.wait()
        return self

    def __exit__(self, *_: object) -> None:
        """What is still on the link is lost."""
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        self._listening.set()
        await self._stopping.wait()
        server.close()

    async def _connect(self, near_reader: asyncio.StreamReader, near_writer: asyncio.StreamWriter) -> None:
        writers = [near_writer]
        with suppress(OSError, ExceptionGroup, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
            writers.append(far_writer)
            async with asyncio.TaskGroup() as tasks:
                for reader, writer, way in ((near_reader, far_writer, "up"), (far_reader, near_writer, "down")):
                    in_flight: _InFlight = asyncio.Queue(SEGMENTS_IN_FLIGHT)
                    tasks.create_task(self._send(reader, way, in_flight))
                    tasks.create_task(_deliver(in_flight, writer))
        for writer in writers:
            writer.close()

    async def _send(self, reader: asyncio.StreamReader, way: str, in_flight: "_InFlight") -> None:
        while True:
            segment = await reader.read(getattr(self.link, way).segment_bytes)
            lane: Lane = getattr(self.link, way)
            await in_flight.put((lane.arrival(len(segment)), lane, segment))
            if not segment:
                return


_InFlight = asyncio.Queue[tuple[float, Lane, bytes]]


async def _deliver(in_flight: _InFlight, writer: asyncio.StreamWriter) -> None:
    while True:
        arrival, lane, segment = await in_flight.get()
        await asyncio.sleep(arrival - time.monotonic())
        if not segment:
            return writer.write_eof()
        lane.carried_bytes += len(segment)
        writer.write(segment)
        await writer.drain()
