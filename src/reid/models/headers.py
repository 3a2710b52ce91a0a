"""The JSON that stored models carry."""

import json
from pathlib import Path
from typing import TypeVar

from airsim_capture import Document, InputError, check_format_version, validate

Header = TypeVar("Header", bound=Document)


def parse_header(path: Path, text: str | bytes | None, kind: type[Header], supported_version: int) -> Header:
    try:
        fields = json.loads(text or "")
        version = int(fields["format_version"])
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} was not written by `reid`. Give the folder that `reid train` made.") from None
    check_format_version(path, version, supported_version)
    return validate(kind, fields, lambda _: f"{path} is damaged")
