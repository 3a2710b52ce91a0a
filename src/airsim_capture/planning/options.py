"""Reads the lists, ranges and sizes that users type as options."""

import math
import re

from airsim_capture.foundation.errors import InputError
from airsim_capture.geometry.camera import Lens

MAX_VALUES = 10_000
MAX_SIDE_PX = 8192
MIN_SIDE_PX = 16
DECIMALS = 3


def parse_values(text: str, option: str) -> tuple[float, ...]:
    """`6:12:3,48` is 6, 9, 12 and 48: ranges include both ends. The result is sorted, without repeats."""
    values: set[float] = set()
    for item in text.split(","):
        values.update(round(value, DECIMALS) + 0.0 for value in _expand(item, option))
        if len(values) > MAX_VALUES:
            raise _too_many(option)
    return tuple(sorted(values))


def even_azimuths(count: int) -> tuple[float, ...]:
    if not 1 <= count <= MAX_VALUES:
        raise InputError(f"--angles must be from 1 to {MAX_VALUES:,}, not {count}.")
    return tuple(round(360 * index / count, DECIMALS) for index in range(count))


def parse_lens(resolution: str | None, hfov_deg: float | None, dfov_deg: float | None) -> Lens:
    default = Lens()
    width, height = parse_resolution(resolution) if resolution else (default.width, default.height)
    if hfov_deg is not None and dfov_deg is not None:
        raise InputError("--hfov and --dfov both set the field of view. Give one.")
    for option, degrees in (("--hfov", hfov_deg), ("--dfov", dfov_deg)):
        if degrees is not None and not 1 <= degrees <= 170:
            raise InputError(f"{option} must be from 1 to 170 degrees, not {degrees:g}.")
    return (
        Lens.from_diagonal(width, height, dfov_deg) if dfov_deg else Lens(width, height, hfov_deg or default.hfov_deg)
    )


def parse_resolution(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    if not match or not all(MIN_SIDE_PX <= int(side) <= MAX_SIDE_PX for side in match.groups()):
        raise InputError(
            f"--resolution must be WIDTHxHEIGHT with sides of {MIN_SIDE_PX} to {MAX_SIDE_PX}, such as 1920x1080, "
            f"not {text!r}."
        )
    return int(match[1]), int(match[2])


def _expand(item: str, option: str) -> list[float]:
    try:
        numbers = [float(part) for part in item.split(":")]
    except ValueError:
        numbers = []
    if not 1 <= len(numbers) <= 3 or not all(map(math.isfinite, numbers)):
        raise InputError(f"{option}: {item!r} is neither a number nor FIRST:LAST:STEP. An example is 6:36:3,48,72.")
    if len(numbers) == 1:
        return numbers
    first, last, step = (*numbers, 1.0)[:3]
    if step <= 0 or last < first:
        raise InputError(f"{option}: the range {item!r} must rise, by a step above 0.")
    steps = (last - first) / step
    if steps > MAX_VALUES:
        raise _too_many(option)
    return [*(first + index * step for index in range(math.ceil(steps - 1e-9))), last]


def _too_many(option: str) -> InputError:
    return InputError(f"{option} has more than the limit of {MAX_VALUES:,} values. Use a larger step.")
