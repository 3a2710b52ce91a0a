"""The curves and axes that line charts share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from reid.report.style import MUTED

WIDTH_IN = 11.0
MOST_MARKERS = 16
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-2, 4), [1, 2, 3, 5]).ravel()
DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 1.1}


def curve(
    axes: Axes, across: Sequence[float], values: list[Any], intervals: list[Any] | None, colour: str, label: str = ""
) -> None:
    if intervals:
        lows, highs = np.array([interval or (None, None) for interval in intervals], float).T
        axes.fill_between(across, lows, highs, color=colour, alpha=0.14, linewidth=0)
    marker = "o" if len(across) <= MOST_MARKERS else ""
    axes.plot(across, np.array(values, float), color=colour, marker=marker, label=label)


def percent_axis(axes: Axes, floor: float, step: float) -> None:
    ticks = np.arange(1, floor - 1e-9, -step)
    axes.set_yticks(ticks, [f"{abs(tick):.0%}" for tick in ticks])
    axes.set_ylim(floor - 0.02, 1.02)


def log_axis(axes: Axes, values: Sequence[float], label: str, most_ticks: int, falling: bool = True) -> None:
    """People get smaller from left to right on every chart."""
    low, high = min(values) / 1.08, max(values) * 1.08
    ticks = _ROUND_NUMBERS[(low <= _ROUND_NUMBERS) & (high >= _ROUND_NUMBERS)]
    ticks = ticks[:: -(-len(ticks) // most_ticks)] if len(ticks) > 1 else np.unique([min(values), max(values)])
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(high, low) if falling else (low, high), xlabel=label)


def height_label(is_nominal: bool) -> str:
    return "nominal pixel height" if is_nominal else "pixel height"
