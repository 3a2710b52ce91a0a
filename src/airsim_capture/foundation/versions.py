"""The package's version, and the check on every stored format's."""

import json
from importlib.metadata import version
from pathlib import Path

from airsim_capture.foundation.documents import Model, validate
from airsim_capture.foundation.errors import InputError


def package_version() -> str:
    return version("airsim-capture")


def check_format_version(path: Path, found: int, supported: int) -> None:
    if found > supported:
        raise InputError(
            f"{path} is in format {found}, and this release reads formats up to {supported}. Upgrade airsim-capture."
        )


def parse_versioned(path: Path, text: str | bytes | None, model: type[Model], supported: int, mend: str) -> Model:
    """Reads the JSON that `path` stores. Its version is checked first, since a newer format may have other fields."""
    try:
        fields = json.loads(text or "")
        found = int(fields["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise InputError(f"{path} is damaged, or was not written by this toolkit. {mend}") from None
    check_format_version(path, found, supported)
    try:
        return validate(model, fields, lambda _: f"{path} is damaged")
    except InputError as error:
        raise InputError(f"{error} {mend}") from None
