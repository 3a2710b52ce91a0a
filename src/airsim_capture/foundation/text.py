"""Reads a text file that a user typed or exported."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from airsim_capture.foundation.errors import InputError

MAX_TEXT_MB = 32
MAX_LOG_MB = 512
"""For what programs write frame by frame, such as tracks and subtitles."""


def read_user_text(path: Path, most_mb: int = MAX_TEXT_MB) -> str:
    most_bytes = most_mb * 2**20
    try:
        with path.open("rb") as file:
            # `read` sets aside as much as it is asked for. A pipe has no size.
            content = file.read(min(path.stat().st_size or most_bytes, most_bytes) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_mb} MB. Split it.")
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    # By looks alone, Chinese in UTF-8 can pass for cp1252; the reverse is all but never valid.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(text)
