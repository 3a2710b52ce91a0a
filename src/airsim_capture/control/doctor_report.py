"""What `capture doctor` found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from airsim_capture.people.person import Person

Status = Literal["ok", "warn", "fail"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    found: str
    mend: str = ""


@dataclass
class FoundPerson:
    name: str
    actor: str
    in_manifest: bool
    position_ned_m: tuple[float, ...] | None
    """Of the actor, as `--stage` counts."""
    measured_height_m: float | None
    measured_pivot: str | None
    mask_works: bool | None = None
    picture: Path | None = None


@dataclass
class Diagnosis:
    address: str
    dialect: str
    mode: str
    vehicle: str
    image_sizes: dict[str, tuple[int, int]]
    fov_deg: float | None
    """True, across the colour image, as the simulator was found."""
    people: list[FoundPerson] = field(default_factory=list)
    stage_ned_m: tuple[float, ...] | None = None
    seconds_per_view: float | None = None
    expected_s: float | None = None
    """For the default orbit of everyone found."""
    checks: list[Check] = field(default_factory=list)
    draft: list[Person] = field(default_factory=list)
    """A manifest's entries: those given, and one as measured for everyone else."""

    @property
    def ok(self) -> bool:
        return all(check.status != "fail" for check in self.checks)

    def add(self, name: str, found: str, mend: str | None = None, severity: Status = "fail") -> None:
        """A check passes if there is nothing to mend."""
        self.checks.append(Check(name, "ok" if mend is None else severity, found, mend or ""))
