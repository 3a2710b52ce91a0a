"""The commands that work on stored crops: `export`, `verify`, `preview` and `relabel`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from airsim_capture.foundation.commands import JsonFlag, OverwriteFlag, show_result
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.names import counted
from airsim_capture.foundation.progress import progress_bar

Source = Annotated[Path, Argument(metavar="DIR|FILE.h5", help="A capture folder or an exported file.")]


def export(
    inputs: Annotated[list[Path], Argument(metavar="DIR|FILE.h5...", help="Capture folders and exported files.")],
    out: Annotated[Path, Option(metavar="FILE.h5", help="The data set to write.")],
    file_format: Annotated[Literal["hdf5"], Option("--format")] = "hdf5",
    partial: Annotated[bool, Option("--partial", help="Export an unfinished capture as it is.")] = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write one HDF5 data set. Several inputs are merged.

    \b
    Example:
      capture export orbit far --out all.h5
    """
    from airsim_capture.storage.export import export_hdf5

    result = export_hdf5(inputs, out, overwrite=overwrite, partial=partial, progress=progress_bar)
    text = f"Wrote {_crops_of(result.crops, result.people)} to {out}."
    if result.repeats:
        text += f" {result.repeats:,} stood in several inputs, and were written once."
    if result.missing:
        text += f" {result.missing:,} planned views are missing."
    show_result(text, {"out": out, **asdict(result)}, as_json)


def verify(source: Source, as_json: JsonFlag = False) -> None:
    """Check that every planned crop is there, decodes, and agrees with its camera pose.

    \b
    Example:
      capture verify orbit.h5
    """
    from airsim_capture.control import verify

    result = verify.verify(source, progress_bar)
    state = "complete, and all of them decode and reproject" if result.ok else "not sound"
    summary = f"{source}: {_crops_of(result.crops, result.people)} ({result.flagged:,} flagged): {state}."
    show_result("\n".join([summary, *result.faults]), {"ok": result.ok, **asdict(result)}, as_json)
    if not result.ok:
        mend = "Run its `capture orbit` command again" + ("." if source.is_dir() else ", and export anew.")
        raise InputError(f"{source} has {result.missing:,} missing and {result.faulty:,} faulty crops. {mend}")


def preview(
    source: Source,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: beside the source, as NAME-preview]")] = None,
    asset: Annotated[
        list[str] | None, Option(metavar="NAME|all", help="Whom to draw. [default: the first ten]")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw a labelled contact sheet (angle by distance) and a video of each person's orbit.

    \b
    Example:
      capture preview orbit --asset ada --out pictures
    """
    from airsim_capture.storage.preview import write_previews

    whole = source.resolve()
    folder = out or whole.parent / f"{whole.name.removesuffix('.h5')}-preview"
    files = write_previews(source, folder, asset or (), progress=progress_bar)
    show_result(f"Drew {len(files)} sheets and videos into {folder}.", {"files": files}, as_json)


def relabel(
    source: Source,
    manifest: Annotated[Path, Option(metavar="FILE", help="The people's attributes, as YAML or CSV.")],
    as_json: JsonFlag = False,
) -> None:
    """Apply a manifest's attributes to stored crops, without capturing again.

    \b
    Example:
      capture relabel orbit --manifest people.yaml
    """
    from airsim_capture.people.manifests import load_manifest
    from airsim_capture.storage import relabel

    result = relabel.relabel(source, load_manifest(manifest))
    text = f"Changed the labels of {', '.join(result.changed) or 'nobody'}."
    if result.unlisted:
        text += f" The manifest has no attributes for {', '.join(result.unlisted)}."
    show_result(text, asdict(result), as_json)


def _crops_of(crops: int, people: int) -> str:
    return f"{counted(crops, 'crop')} of {counted(people, 'person', 'people')}"
