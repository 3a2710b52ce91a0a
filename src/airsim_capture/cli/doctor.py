"""`capture doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from airsim_capture.cli import unreal_options as unreal
from airsim_capture.foundation.atomic import refuse_existing, write_atomically
from airsim_capture.foundation.commands import JsonFlag, OverwriteFlag, show_note, show_result
from airsim_capture.foundation.errors import InputError, SimulatorError
from airsim_capture.foundation.progress import progress_bar
from airsim_capture.simulators.airsim.options import (
    DEFAULT_CAMERA,
    DEFAULT_TIMEOUT_S,
    DEFAULT_WARMUP_FRAMES,
    UnrealOptions,
)

if TYPE_CHECKING:
    from airsim_capture.control.doctor_report import Diagnosis


def doctor(
    sim: Annotated[str, Option(metavar="URL", help="The running Unreal.")] = "airsim://127.0.0.1:41451",
    manifest: Annotated[Path | None, Option(metavar="FILE", help="Check these people's entries.")] = None,
    asset: Annotated[list[str] | None, Option(metavar="NAME", help="Look only at these. [default: everyone]")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the pictures go.")] = Path("doctor"),
    write_manifest: Annotated[
        Path | None, Option(metavar="FILE", help="Draft a YAML manifest of the people found, as measured.")
    ] = None,
    overwrite: OverwriteFlag = False,
    stage: unreal.Stage = None,
    in_place: unreal.InPlace = False,
    fly: unreal.Fly = False,
    spawn: unreal.Spawn = False,
    warmup: unreal.Warmup = DEFAULT_WARMUP_FRAMES,
    timeout: unreal.Timeout = DEFAULT_TIMEOUT_S,
    vehicle: unreal.Vehicle = None,
    camera: unreal.CameraName = DEFAULT_CAMERA,
    as_json: JsonFlag = False,
) -> None:
    """Check that a running Unreal is ready for capture, and say what to change.

    It tries each person on the stage, saves a front and a side view of them, and puts everyone back.

    \b
    Examples:
      capture doctor --write-manifest people.yaml
      capture doctor --sim airsim://127.0.0.1:41451 --manifest people.yaml --stage 10,-4,0.9
    """
    from airsim_capture.control.doctor import diagnose
    from airsim_capture.control.unreal import connect_unreal
    from airsim_capture.foundation.versions import package_version
    from airsim_capture.people.manifests import load_manifest, manifest_text

    if write_manifest:
        if write_manifest.suffix.lower() not in (".yaml", ".yml"):
            raise InputError(f"--write-manifest writes YAML, so name it like people.yaml, not {write_manifest}.")
        refuse_existing(write_manifest, overwrite)
    listed = load_manifest(manifest) if manifest else []
    options = UnrealOptions(fly, in_place, unreal.parse_stage(stage), spawn, False, warmup, timeout, vehicle, camera)
    with connect_unreal(sim, options, show_note) as connected:
        diagnosis = diagnose(connected, listed, asset or [], out, progress_bar)
    drafted = write_manifest if diagnosis.draft else None
    if drafted:
        write_atomically(drafted, manifest_text(diagnosis.draft))
    fields = {name: value for name, value in asdict(diagnosis).items() if name != "draft"}
    fields |= {"ok": diagnosis.ok, "manifest": drafted, "version": package_version()}
    show_result(_describe(diagnosis, out, drafted), fields, as_json)
    if failed := [check.name for check in diagnosis.checks if check.status == "fail"]:
        raise SimulatorError(f"Not ready for capture. Mend: {', '.join(dict.fromkeys(failed))}.")


def _describe(diagnosis: "Diagnosis", out: Path, drafted: Path | None) -> str:
    width = max(len(check.name) for check in diagnosis.checks)
    lines = []
    for check in diagnosis.checks:
        lines.append(f"{check.status.upper():<5}{check.name:<{width}}  {check.found}")
        lines += [f"{'':<{width + 7}}{check.mend}"] * bool(check.mend)
    if any(person.picture for person in diagnosis.people):
        lines.append(
            f"\nOpen the pictures in {out}. If the front view shows someone's right side, subtract 90 from their "
            "facing_offset_deg; their left side, add 90; their back, add 180."
        )
    if drafted:
        lines.append(f"Drafted {drafted}. Fill in the attributes, which are `unknown` for now.")
    return "\n".join(lines)
