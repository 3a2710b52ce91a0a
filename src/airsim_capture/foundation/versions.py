"""The package's version, and the check on every stored format's."""

from importlib.metadata import version
from pathlib import Path

from airsim_capture.foundation.errors import InputError


def package_version() -> str:
    return version("airsim-capture")


def check_format_version(path: Path, found: int, supported: int) -> None:
    if found > supported:
        raise InputError(
            f"{path} is in format {found}, and this release reads formats up to {supported}. Upgrade airsim-capture."
        )
