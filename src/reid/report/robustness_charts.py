"""The robustness report's line charts, as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from airsim_capture import spread
from reid.report.axes import DASHED, WIDTH_IN, curve, height_label, log_axis, percent_axis
from reid.report.style import BLUE, GREEN, ORANGE, PURPLE, rendered, styled_figure
from reid.report.wording import ATTRIBUTE_LABELS, GROUP_LABELS
from reid.results.robustness import Robustness
from reid.results.scores import AttributeScore

PANELS_PER_ROW = 5
MOST_PEOPLE_DRAWN = 20
_DOTTED: dict[str, Any] = {"color": BLUE, "linestyle": (0, (1, 2)), "linewidth": 1.2}


def identity_chart(results: Robustness) -> bytes:
    """Rank-k and mAP against the swept axis, and against pixel height."""
    levels = results.levels
    with styled_figure(WIDTH_IN, 3.9) as figure:
        by_sweep, by_height = figure.subplots(1, 2)
        figure.subplots_adjust(left=0.05, right=0.99, top=0.88, bottom=0.13, wspace=0.13)
        positions = [level.position * (100 if results.sweep == "area" else 1) for level in levels]
        for axes, across in ((by_sweep, positions), (by_height, _heights(results))):
            curve(axes, across, [it.rank1 for it in levels], [it.rank1_interval for it in levels], BLUE, "Rank-1")
            axes.plot(across, [it.rank5 for it in levels], color=GREEN, linewidth=1, label="Rank-5")
            axes.plot(across, [it.rank10 for it in levels], color=PURPLE, linewidth=1, label="Rank-10")
            curve(axes, across, [it.map for it in levels], [it.map_interval for it in levels], ORANGE, "mAP")
            axes.axhline(results.chance_rank1, label="Rank-1 by chance", **DASHED)
            percent_axis(axes, 0.0, 0.2)
        is_area = results.sweep == "area"
        log_axis(by_sweep, positions, "query area (%)" if is_area else "distance (m)", 10, falling=is_area)
        log_axis(by_height, _heights(results), height_label(results.nominal_heights), 10)
        figure.legend(*by_sweep.get_legend_handles_labels(), loc="upper left", ncols=5, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def explanations_chart(results: Robustness) -> bytes:
    """The paper's Figure 5: the mAP of people, beside the mAP of attributes."""
    heights, levels = _heights(results), results.levels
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
            log_axis(axes, heights, height_label(results.nominal_heights), 6)
        figure.legend(*agreeing.get_legend_handles_labels(), loc="upper left", ncols=2, bbox_to_anchor=(0.37, 1.0))
        return rendered(figure, "svg")


def people_chart(results: Robustness) -> bytes:
    """A panel for each person, or for an even spread of them from the best mAP to the worst."""
    people = results.people
    if len(people) > MOST_PEOPLE_DRAWN:
        ranked = sorted(people, key=lambda it: -np.nanmean(np.array(it.map_at_50, float)))
        people = spread(ranked, MOST_PEOPLE_DRAWN // 2)
    heights, everyone = _heights(results), [level.map_at_50 for level in results.levels]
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
            log_axis(axes, _heights(results), height_label(results.nominal_heights), 6)
        _recognition_legend(figure, with_bar=False)
        return rendered(figure, "svg")


def attributes_chart(results: Robustness, names: Sequence[str]) -> bytes:
    """A small panel for each attribute."""
    curves = {name: [level.attributes.get(name) for level in results.levels] for name in names}
    with _panels(results, len(names)) as (figure, panels):
        for axes, (name, scores) in zip(panels, curves.items(), strict=True):
            _recognition_panel(axes, results, scores, ATTRIBUTE_LABELS[name], _floor(curves))
            if bar := results.verdicts[name].bar:
                axes.axhline(bar, **_DOTTED)
        _recognition_legend(figure, with_bar=True)
        return rendered(figure, "svg")


@contextmanager
def _panels(results: Robustness, count: int) -> Iterator[tuple[Figure, list[Axes]]]:
    """Small panels in rows, all against pixel height."""
    rows = -(-count // PANELS_PER_ROW)
    height_in = 1.9 * rows + 0.6
    with styled_figure(WIDTH_IN, height_in) as figure:
        margins = {"left": 0.05, "right": 0.99, "top": 1 - 0.65 / height_in, "bottom": 0.45 / height_in}
        grid = figure.add_gridspec(rows, PANELS_PER_ROW, wspace=0.1, hspace=0.45, **margins)
        panels = [figure.add_subplot(grid[divmod(index, PANELS_PER_ROW)]) for index in range(count)]
        for index, axes in enumerate(panels):
            is_lowest = index + PANELS_PER_ROW >= count
            log_axis(axes, _heights(results), height_label(results.nominal_heights) if is_lowest else "", 4)
            axes.tick_params(labelleft=index % PANELS_PER_ROW == 0)
        yield figure, panels


def _recognition_panel(
    axes: Axes, results: Robustness, scores: Sequence[AttributeScore | None], title: str, floor: float
) -> None:
    def each(field: str) -> list[Any]:
        return [getattr(score, field, None) for score in scores]

    heights = _heights(results)
    axes.plot(heights, np.array(each("majority_accuracy"), float), **DASHED)
    curve(axes, heights, each("accuracy"), each("accuracy_interval"), ORANGE)
    curve(axes, heights, each("balanced_accuracy"), each("balanced_accuracy_interval"), BLUE)
    axes.set_title(title, y=1.0)
    percent_axis(axes, floor, 0.25)


def _recognition_legend(figure: Figure, with_bar: bool) -> None:
    keys = [
        Line2D([], [], color=BLUE, label="balanced accuracy"),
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


def _heights(results: Robustness) -> list[float]:
    return [level.pixel_height for level in results.levels]
