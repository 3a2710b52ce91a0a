"""Turns the options of `capture orbit` into those who take its shots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from airsim_capture.foundation.commands import show_note
from airsim_capture.foundation.errors import InputError
from airsim_capture.simulators.protocol import EMBEDDED

if TYPE_CHECKING:
    from airsim_capture.control.crews import Crew


def unreal_addresses(sims: Sequence[str]) -> list[str]:
    """Empty for the embedded simulator."""
    if set(sims) <= {EMBEDDED}:
        return []
    if EMBEDDED in sims:
        raise InputError("The embedded simulator and Unreal draw different worlds. Give --sim only one kind.")
    from airsim_capture.simulators.airsim.connection import Address

    return list({Address.parse(sim): sim for sim in sims}.values())


def check_sharing(addresses: Sequence[str], workers: int | None, threads: int | None, ray: str | None) -> None:
    if addresses and (ray is not None or (workers or 1) > 1):
        raise InputError("--workers and --ray run the embedded simulator. For Unreal, give --sim once for each server.")
    if ray is not None and (threads or 1) > 1:
        raise InputError("On Ray, each job has one thread. Leave out --threads; --workers limits the jobs under way.")


def embedded_crew(workers: int | None, threads: int | None, ray: str | None) -> "Crew":
    from airsim_capture.control.cluster import Cluster
    from airsim_capture.control.processes import Processes
    from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator

    if ray is not None:
        return Cluster(ray, EmbeddedSimulator, EmbeddedSimulator.name, workers)
    return Processes(EmbeddedSimulator, EmbeddedSimulator.name, workers, threads, show_note)
