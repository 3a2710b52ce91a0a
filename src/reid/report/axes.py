"""The curves and axes that line charts share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from airsim_capture import spread
from reid.report.style import MUTED
from reid.results.robustness import Robustness

WIDTH_IN = 11.0
MOST_MARKERS = 16
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-2, 4), [1, 2, 3, 5]).ravel()
DEGRADED: dict[str, Any] = {"linestyle": (0, (3, 1.6)), "markerfacecolor": "white"}
DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 1.1}


def curve(
    axes: Axes,
    across: Sequence[float],
    values: list[Any],
    intervals: list[Any] | None,
    colour: str,
    label: str = "",
    **style: Any,
) -> None:
    if intervals:
        lows, highs = np.array([interval or (None, None) for interval in intervals], float).T
        axes.fill_between(across, lows, highs, color=colour, alpha=0.14, linewidth=0)
    marker = "o" if len(across) <= MOST_MARKERS else ""
    axes.plot(across, np.array(values, float), color=colour, marker=marker, label=label, **style)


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


def sweep_positions(results: Robustness) -> list[float]:
    """Where the levels stand on the axis that `sweep_axis` draws."""
    if _is_by_size(results):
        return [level.pixel_height for level in results.levels]
    return list(range(len(results.levels)))


def sweep_axis(axes: Axes, results: Robustness, most_ticks: int, labelled: bool = True) -> None:
    """Pixel height, unless the queries are binned by something else: height then need not fall from bin to bin."""
    if _is_by_size(results):
        log_axis(axes, sweep_positions(results), height_label(results.nominal_heights) if labelled else "", most_ticks)
    else:
        bin_axis(axes, results, most_ticks, labelled)


def bin_axis(axes: Axes, results: Robustness, most_ticks: int, labelled: bool = True) -> None:
    shown = spread(range(len(results.levels)), max(2, most_ticks // 2))
    axes.set_xticks(shown, [results.levels[index].label[:16] for index in shown])
    axes.set(xlim=(-0.5, len(results.levels) - 0.5), xlabel=results.axis_name if labelled else "")


def _is_by_size(results: Robustness) -> bool:
    return results.binned_by in (None, "pixel_height")


def height_label(is_nominal: bool) -> str:
    return "nominal pixel height" if is_nominal else "pixel height"
