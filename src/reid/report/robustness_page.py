"""The robustness report: one HTML file that needs nothing beside it."""

from base64 import b64encode
from itertools import groupby
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from airsim_capture import ATTRIBUTE_GROUPS, write_atomically
from reid.report import robustness_charts as charts
from reid.report import wording
from reid.results.robustness import Robustness, Verdict

PAGE_NAME = "report.html"

_SHADES = np.array([[245, 248, 252], [200, 221, 245], [116, 168, 226], [24, 88, 178]])


def write_robustness_page(results: Robustness, folder: Path) -> None:
    """`folder` holds the crops that the results name."""
    environment = Environment(
        loader=PackageLoader("reid.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "shade": _shade, "count": "{:,}".format}
    page = environment.get_template("robustness.html").render(
        results=results,
        levels=results.levels,
        words=wording,
        groups=ATTRIBUTE_GROUPS,
        reaches=_by_reach(results),
        charts={name: _data_uri("image/svg+xml", svg) for name, svg in _charts(results).items()},
        crops={
            crop.file: _data_uri("image/png", (folder / crop.file).read_bytes())
            for strip in results.strips
            for crop in strip.crops
        },
    )
    write_atomically(folder / PAGE_NAME, page)


def _charts(results: Robustness) -> dict[str, bytes]:
    drawn = {"identity": charts.identity_chart(results)}
    if results.accuracy_std:
        drawn["groups"] = charts.groups_chart(results)
    for group, names in ATTRIBUTE_GROUPS.items():
        if scored := [name for name in names if name in results.accuracy_std]:
            drawn[group] = charts.attributes_chart(results, scored)
    return drawn


def _by_reach(results: Robustness) -> list[tuple[Verdict, list[str]]]:
    """The attributes that share a verdict, with the farthest-reaching first."""

    def kind(name: str) -> tuple[int, str]:
        return -results.verdicts[name].levels_held, results.verdicts[name].outcome

    alike = [list(names) for _, names in groupby(sorted(results.verdicts, key=kind), key=kind)]
    return [(results.verdicts[names[0]], names) for names in alike]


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
