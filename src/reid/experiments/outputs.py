"""The folder that an experiment writes."""

from collections.abc import Mapping
from pathlib import Path

from airsim_capture import Document, InputError, write_atomically
from reid.results.robustness import RESULTS_NAME, experiment_in

PICTURES = "crops"
_OWN_PICTURES = ("strip-*-*.png", "degraded-*-*.png", "failure-*-*-*.png")


def check_out(out: Path, experiment: str) -> None:
    """An experiment may replace its own earlier results, but not another's."""
    if out.is_file():
        raise InputError(f"--out {out} is a file, and a report is a folder. Choose another name.")
    if (earlier := experiment_in(out / RESULTS_NAME)) not in (None, experiment):
        raise InputError(f"--out {out} holds a {earlier} report, which would be lost. Choose another folder.")


def write_results(out: Path, results: Document, pictures: Mapping[str, bytes]) -> None:
    for name, picture in pictures.items():
        write_atomically(out / name, picture)
    write_atomically(out / RESULTS_NAME, results.model_dump_json(indent=1))
    earlier = {file for pattern in _OWN_PICTURES for file in (out / PICTURES).glob(pattern)}
    for file in earlier - {out / name for name in pictures}:
        file.unlink()
