"""The robustness report's line charts, as SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from reid.report.style import BLUE, GREEN, MUTED, ORANGE, PURPLE, rendered, styled_figure
from reid.report.wording import ATTRIBUTE_LABELS, GROUP_LABELS
from reid.results.robustness import Robustness
from reid.results.scores import AttributeScore

WIDTH_IN = 11.0
PANELS_PER_ROW = 5
MOST_MARKERS = 16
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-2, 4), [1, 2, 3, 5]).ravel()
_DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 1.1}
_DOTTED: dict[str, Any] = {"color": BLUE, "linestyle": (0, (1, 2)), "linewidth": 1.2}


def identity_chart(results: Robustness) -> bytes:
    """Rank-k and mAP against the swept axis, and against pixel height."""
    levels = results.levels
    with styled_figure(WIDTH_IN, 3.9) as figure:
        by_sweep, by_height = figure.subplots(1, 2)
        figure.subplots_adjust(left=0.05, right=0.99, top=0.88, bottom=0.13, wspace=0.13)
        positions = [level.position * (100 if results.sweep == "area" else 1) for level in levels]
        for axes, across in ((by_sweep, positions), (by_height, _heights(results))):
            _curve(axes, across, [it.rank1 for it in levels], [it.rank1_interval for it in levels], BLUE, "Rank-1")
            axes.plot(across, [it.rank5 for it in levels], color=GREEN, linewidth=1, label="Rank-5")
            axes.plot(across, [it.rank10 for it in levels], color=PURPLE, linewidth=1, label="Rank-10")
            _curve(axes, across, [it.map for it in levels], [it.map_interval for it in levels], ORANGE, "mAP")
            axes.axhline(results.chance_rank1, label="Rank-1 by chance", **_DASHED)
            _percent_axis(axes, 0.0, 0.2)
        is_area = results.sweep == "area"
        _log_axis(by_sweep, positions, "query area (%)" if is_area else "distance (m)", 10, falling=is_area)
        _log_axis(by_height, _heights(results), _height_label(results), 10)
        figure.legend(*by_sweep.get_legend_handles_labels(), loc="upper left", ncols=5, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def groups_chart(results: Robustness) -> bytes:
    with styled_figure(WIDTH_IN, 3.5) as figure:
        panels = figure.subplots(1, len(GROUP_LABELS))
        figure.subplots_adjust(left=0.05, right=0.99, top=0.8, bottom=0.14, wspace=0.18)
        curves = {group: [level.groups.get(group) for level in results.levels] for group in GROUP_LABELS}
        for axes, (group, scores) in zip(panels, curves.items(), strict=True):
            _recognition_panel(axes, results, scores, GROUP_LABELS[group], _floor(curves))
            _log_axis(axes, _heights(results), _height_label(results), 6)
        _recognition_legend(figure, with_bar=False)
        return rendered(figure, "svg")


def attributes_chart(results: Robustness, names: Sequence[str]) -> bytes:
    """A small panel for each attribute."""
    rows = -(-len(names) // PANELS_PER_ROW)
    height_in = 1.9 * rows + 0.6
    curves = {name: [level.attributes.get(name) for level in results.levels] for name in names}
    with styled_figure(WIDTH_IN, height_in) as figure:
        margins = {"left": 0.05, "right": 0.99, "top": 1 - 0.65 / height_in, "bottom": 0.45 / height_in}
        grid = figure.add_gridspec(rows, PANELS_PER_ROW, wspace=0.1, hspace=0.45, **margins)
        for index, (name, scores) in enumerate(curves.items()):
            axes = figure.add_subplot(grid[divmod(index, PANELS_PER_ROW)])
            _recognition_panel(axes, results, scores, ATTRIBUTE_LABELS[name], _floor(curves))
            is_lowest = index + PANELS_PER_ROW >= len(names)
            _log_axis(axes, _heights(results), _height_label(results) if is_lowest else "", 4)
            axes.tick_params(labelleft=index % PANELS_PER_ROW == 0)
            if bar := results.verdicts[name].bar:
                axes.axhline(bar, **_DOTTED)
        _recognition_legend(figure, with_bar=True)
        return rendered(figure, "svg")


def _recognition_panel(
    axes: Axes, results: Robustness, scores: Sequence[AttributeScore | None], title: str, floor: float
) -> None:
    def each(field: str) -> list[Any]:
        return [getattr(score, field, None) for score in scores]

    heights = _heights(results)
    axes.plot(heights, np.array(each("majority_accuracy"), float), **_DASHED)
    _curve(axes, heights, each("accuracy"), each("accuracy_interval"), ORANGE)
    _curve(axes, heights, each("balanced_accuracy"), each("balanced_accuracy_interval"), BLUE)
    axes.set_title(title, y=1.0)
    _percent_axis(axes, floor, 0.25)


def _recognition_legend(figure: Figure, with_bar: bool) -> None:
    keys = [
        Line2D([], [], color=BLUE, label="balanced accuracy"),
        Line2D([], [], color=ORANGE, label="accuracy"),
        Line2D([], [], label="accuracy of always guessing the majority", **_DASHED),
        *([Line2D([], [], label="the bar for holding", **_DOTTED)] if with_bar else []),
    ]
    figure.legend(handles=keys, loc="upper left", ncols=len(keys), bbox_to_anchor=(0.04, 1.0))


def _curve(
    axes: Axes, across: Sequence[float], values: list[Any], intervals: list[Any], colour: str, label: str = ""
) -> None:
    lows, highs = np.array([interval or (None, None) for interval in intervals], float).T
    axes.fill_between(across, lows, highs, color=colour, alpha=0.14, linewidth=0)
    marker = "o" if len(across) <= MOST_MARKERS else ""
    axes.plot(across, np.array(values, float), color=colour, marker=marker, label=label)


def _floor(curves: Mapping[str, Sequence[AttributeScore | None]]) -> float:
    """Where the score axis starts, so that no curve is cut off."""
    scores = [score for curve in curves.values() for score in curve if score]
    lowest = min([0.4, *(it for score in scores for it in (score.accuracy, score.balanced_accuracy) if it is not None)])
    return float(np.floor(10 * lowest) / 10)


def _percent_axis(axes: Axes, floor: float, step: float) -> None:
    ticks = np.arange(1, floor - 1e-9, -step)
    axes.set_yticks(ticks, [f"{abs(tick):.0%}" for tick in ticks])
    axes.set_ylim(floor - 0.02, 1.02)


def _log_axis(axes: Axes, values: Sequence[float], label: str, most_ticks: int, falling: bool = True) -> None:
    """People get smaller from left to right on every chart."""
    low, high = min(values) / 1.08, max(values) * 1.08
    ticks = _ROUND_NUMBERS[(low <= _ROUND_NUMBERS) & (high >= _ROUND_NUMBERS)]
    ticks = ticks[:: -(-len(ticks) // most_ticks)] if len(ticks) > 1 else np.unique([min(values), max(values)])
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(high, low) if falling else (low, high), xlabel=label)


def _heights(results: Robustness) -> list[float]:
    return [level.pixel_height for level in results.levels]


def _height_label(results: Robustness) -> str:
    return "nominal pixel height" if results.nominal_heights else "pixel height"
