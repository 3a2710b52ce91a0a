"""Writes a report as one HTML file that needs nothing beside it."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from airsim_capture import write_atomically
from reid.report import wording

PAGE_NAME = "report.html"

_SHADES = np.array([[245, 248, 252], [200, 221, 245], [116, 168, 226], [24, 88, 178]])


def write_page(
    folder: Path, template: str, charts: Mapping[str, bytes], crops: Iterable[str], context: Mapping[str, object]
) -> None:
    """`charts` are SVG, and `crops` name PNG files in `folder`."""
    environment = Environment(
        loader=PackageLoader("reid.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "points": _points, "shade": _shade, "count": _count}
    page = environment.get_template(template).render(
        **context,
        words=wording,
        charts={name: _data_uri("image/svg+xml", svg) for name, svg in charts.items()},
        crops={file: _data_uri("image/png", (folder / file).read_bytes()) for file in crops},
    )
    write_atomically(folder / PAGE_NAME, page)


def _count(number: float | None) -> str:
    return "n/a" if number is None else f"{number:,.0f}"


def _points(change: float, decimals: int = 2) -> str:
    return f"{100 * change:+z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _percent(share: float | None, decimals: int = 1) -> str:
    return "n/a" if share is None else f"{100 * share:.{decimals}f}"


def _shade(share: float, floor: float = 0.0) -> str:
    """CSS for a table cell, from pale at `floor` to deep blue at 1."""
    strength = (share - floor) / (1 - floor)
    stops = np.linspace(0, 1, len(_SHADES))
    colour = "".join(f"{round(np.interp(strength, stops, channel)):02x}" for channel in _SHADES.T)
    return f"background:#{colour}" + (";color:#fff" if strength > 0.76 else "")
