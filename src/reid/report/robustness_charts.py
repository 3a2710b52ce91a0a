"""The robustness report's line charts, as SVG."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from airsim_capture import spread
from reid.report.axes import DASHED, DEGRADED, WIDTH_IN, curve, log_axis, percent_axis, sweep_axis, sweep_positions
from reid.report.style import BLUE, GREEN, ORANGE, PURPLE, rendered, styled_figure
from reid.report.wording import ATTRIBUTE_LABELS, GROUP_LABELS
from reid.results.robustness import Robustness
from reid.results.scores import AttributeScore

PANELS_PER_ROW = 5
MOST_PEOPLE_DRAWN = 20
_DOTTED: dict[str, Any] = {"color": BLUE, "linestyle": (0, (1, 2)), "linewidth": 1.2}


def identity_chart(results: Robustness) -> bytes:
    """Rank-k and mAP against the swept axis, and against pixel height where that is another."""
    with styled_figure(WIDTH_IN, 3.9) as figure:
        *by_sweep, by_height = figure.subplots(1, 1 if results.binned_by else 2, squeeze=False)[0]
        figure.subplots_adjust(left=0.05, right=0.99, top=0.88, bottom=0.13, wspace=0.13)
        for axes in by_sweep:
            is_area = results.sweep == "area"
            positions = [level.position * (100 if is_area else 1) for level in results.levels]
            _identity_panel(axes, results, positions)
            log_axis(axes, positions, "query area (%)" if is_area else "distance (m)", 10, falling=is_area)
        _identity_panel(by_height, results, sweep_positions(results))
        sweep_axis(by_height, results, 10 if by_sweep else 20)
        figure.legend(*by_height.get_legend_handles_labels(), loc="upper left", ncols=7, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def _identity_panel(axes: Axes, results: Robustness, across: Sequence[float]) -> None:
    levels = results.levels
    curve(axes, across, [it.rank1 for it in levels], [it.rank1_interval for it in levels], BLUE, "Rank-1")
    curve(axes, across, [it.map for it in levels], [it.map_interval for it in levels], ORANGE, "mAP")
    if results.degraded:
        for name, title, color in (("rank1", "Rank-1", BLUE), ("map", "mAP", ORANGE)):
            values, intervals = (
                [getattr(it, key) for it in results.degraded.levels] for key in (name, f"{name}_interval")
            )
            curve(axes, across, values, intervals, color, f"{title}, degraded", **DEGRADED)
    else:
        axes.plot(across, [it.rank5 for it in levels], color=GREEN, linewidth=1, label="Rank-5")
        axes.plot(across, [it.rank10 for it in levels], color=PURPLE, linewidth=1, label="Rank-10")
    axes.axhline(results.chance_rank1, label="Rank-1 by chance", **DASHED)
    percent_axis(axes, 0.0, 0.2)


def explanations_chart(results: Robustness) -> bytes:
    """The paper's Figure 5: the mAP of people, beside the mAP of attributes."""
    heights, levels = sweep_positions(results), results.levels
    titles = "People: mAP at Rank-50", "Attributes that agree: X-mAP_c", "Attributes that differ: X-mAP_e"
    with styled_figure(WIDTH_IN, 3.5) as figure:
        people, agreeing, differing = panels = figure.subplots(1, 3)
        figure.subplots_adjust(left=0.05, right=0.99, top=0.8, bottom=0.14, wspace=0.2)
        curve(people, heights, [level.map_at_50 for level in levels], None, ORANGE)
        for axes, name in ((agreeing, "x_map_c"), (differing, "x_map_e")):
            own, blind = ([getattr(it.explanations, key, np.nan) for it in levels] for key in (name, f"blind_{name}"))
            curve(axes, heights, own, None, BLUE, "AMD's shares")
            axes.plot(heights, blind, label="one fixed order of attributes, blind to the images", **DASHED)
        for axes, title in zip(panels, titles, strict=True):
            axes.set_title(title, y=1.0)
            percent_axis(axes, 0.0, 0.25)
            sweep_axis(axes, results, 6)
        figure.legend(*agreeing.get_legend_handles_labels(), loc="upper left", ncols=2, bbox_to_anchor=(0.37, 1.0))
        return rendered(figure, "svg")


def people_chart(results: Robustness) -> bytes:
    """A panel for each person, or for an even spread of them from the best mAP to the worst."""
    people = results.people
    if len(people) > MOST_PEOPLE_DRAWN:
        ranked = sorted(people, key=lambda it: -np.nanmean(np.array(it.map_at_50, float)))
        people = spread(ranked, MOST_PEOPLE_DRAWN // 2)
    heights, everyone = sweep_positions(results), [level.map_at_50 for level in results.levels]
    with _panels(results, len(people)) as (figure, panels):
        for axes, person in zip(panels, people, strict=True):
            axes.plot(heights, everyone, label="mAP at Rank-50 of everyone", **DASHED)
            curve(axes, heights, person.rank1, None, BLUE, "Rank-1")
            curve(axes, heights, person.map_at_50, None, ORANGE, "mAP at Rank-50")
            axes.set_title(person.person[-24:], y=1.0)
            percent_axis(axes, 0.0, 0.25)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper left", ncols=3, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def groups_chart(results: Robustness) -> bytes:
    with styled_figure(WIDTH_IN, 3.5) as figure:
        panels = figure.subplots(1, len(GROUP_LABELS))
        figure.subplots_adjust(left=0.05, right=0.99, top=0.8, bottom=0.14, wspace=0.18)
        curves = {group: [level.groups.get(group) for level in results.levels] for group in GROUP_LABELS}
        for axes, (group, scores) in zip(panels, curves.items(), strict=True):
            _recognition_panel(axes, results, scores, GROUP_LABELS[group], _floor(curves))
            _degraded_curve(axes, results, "groups", group)
            sweep_axis(axes, results, 6)
        _recognition_legend(figure, results, with_bar=False)
        return rendered(figure, "svg")


def attributes_chart(results: Robustness, names: Sequence[str]) -> bytes:
    """A small panel for each attribute."""
    curves = {name: [level.attributes.get(name) for level in results.levels] for name in names}
    with _panels(results, len(names)) as (figure, panels):
        for axes, (name, scores) in zip(panels, curves.items(), strict=True):
            _recognition_panel(axes, results, scores, ATTRIBUTE_LABELS[name], _floor(curves))
            _degraded_curve(axes, results, "attributes", name)
            if bar := results.verdicts[name].bar:
                axes.axhline(bar, **_DOTTED)
        _recognition_legend(figure, results, with_bar=True)
        return rendered(figure, "svg")


def _panels(results: Robustness, count: int) -> AbstractContextManager[tuple[Figure, list[Axes]]]:
    return small_panels(count, lambda axes, labelled: sweep_axis(axes, results, 4, labelled))


@contextmanager
def small_panels(count: int, draw_axis: Callable[[Axes, bool], None]) -> Iterator[tuple[Figure, list[Axes]]]:
    """In rows. `draw_axis` sets up each one's horizontal axis, and labels it if it is told to."""
    rows = -(-count // PANELS_PER_ROW)
    height_in = 1.9 * rows + 0.6
    with styled_figure(WIDTH_IN, height_in) as figure:
        margins = {"left": 0.05, "right": 0.99, "top": 1 - 0.65 / height_in, "bottom": 0.45 / height_in}
        grid = figure.add_gridspec(rows, PANELS_PER_ROW, wspace=0.1, hspace=0.45, **margins)
        panels = [figure.add_subplot(grid[divmod(index, PANELS_PER_ROW)]) for index in range(count)]
        for index, axes in enumerate(panels):
            draw_axis(axes, index + PANELS_PER_ROW >= count)
            axes.tick_params(labelleft=index % PANELS_PER_ROW == 0)
        yield figure, panels


def _recognition_panel(
    axes: Axes, results: Robustness, scores: Sequence[AttributeScore | None], title: str, floor: float
) -> None:
    def each(field: str) -> list[Any]:
        return [getattr(score, field, None) for score in scores]

    heights = sweep_positions(results)
    axes.plot(heights, np.array(each("majority_accuracy"), float), **DASHED)
    curve(axes, heights, each("accuracy"), each("accuracy_interval"), ORANGE)
    curve(axes, heights, each("balanced_accuracy"), each("balanced_accuracy_interval"), BLUE)
    axes.set_title(title, y=1.0)
    percent_axis(axes, floor, 0.25)


def _degraded_curve(axes: Axes, results: Robustness, field: str, name: str) -> None:
    if results.degraded:
        scores = [getattr(level, field).get(name) for level in results.degraded.levels]
        curve(axes, sweep_positions(results), [it and it.balanced_accuracy for it in scores], None, BLUE, **DEGRADED)


def _recognition_legend(figure: Figure, results: Robustness, with_bar: bool) -> None:
    keys = [
        Line2D([], [], color=BLUE, label="balanced accuracy"),
        *([Line2D([], [], color=BLUE, label="the same, degraded", **DEGRADED)] if results.degraded else []),
        Line2D([], [], color=ORANGE, label="accuracy"),
        Line2D([], [], label="accuracy of always guessing the majority", **DASHED),
        *([Line2D([], [], label="the bar for holding", **_DOTTED)] if with_bar else []),
    ]
    figure.legend(handles=keys, loc="upper left", ncols=len(keys), bbox_to_anchor=(0.04, 1.0))


def _floor(curves: Mapping[str, Sequence[AttributeScore | None]]) -> float:
    """Where the score axis starts, so that no curve is cut off."""
    scores = [score for own in curves.values() for score in own if score]
    lowest = min([0.4, *(it for score in scores for it in (score.accuracy, score.balanced_accuracy) if it is not None)])
    return float(np.floor(10 * lowest) / 10)
