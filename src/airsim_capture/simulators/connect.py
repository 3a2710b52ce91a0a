"""Opens the simulator that `--sim` names."""

from collections.abc import Iterator
from contextlib import contextmanager

from airsim_capture.foundation.errors import InputError
from airsim_capture.simulators.protocol import Simulator

EMBEDDED = "embedded"


@contextmanager
def connect(address: str) -> Iterator[Simulator]:
    if address != EMBEDDED:
        raise InputError(f"This command takes --sim {EMBEDDED}, not {address!r}.")
    from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator

    yield EmbeddedSimulator()
