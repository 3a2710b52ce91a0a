"""Several models' robustness on one page, and in one table."""

from pathlib import Path

from reid.report.axes import DASHED, DEGRADED, WIDTH_IN, curve, percent_axis, sweep_axis, sweep_positions
from reid.report.pages import write_page
from reid.report.style import BLUE, GREEN, INK, ORANGE, PURPLE, rendered, styled_figure
from reid.report.tables import flat, write_tables
from reid.results.comparison import Comparison

_COLORS = (BLUE, ORANGE, GREEN, PURPLE, INK, "#d1362f", "#1ba3c6", "#a68a0d")


def write_comparison(comparison: Comparison, folder: Path) -> None:
    rows = [
        {
            "model": model.name,
            **flat(level.model_dump(exclude={"attributes", "groups", "explanations"})),
            **{f"difference_{name}": value for name, value in flat(dict(difference)).items()},
        }
        for model in comparison.models
        for level, difference in zip(model.results.levels, model.differences, strict=True)
    ]
    write_tables({"models": rows}, folder)
    context = {"models": comparison.models, "results": comparison.setting}
    write_page(folder, "comparison.html", {"models": _models_chart(comparison)}, (), context)


def _models_chart(comparison: Comparison) -> bytes:
    first = comparison.models[0].results
    heights = sweep_positions(first)
    with styled_figure(WIDTH_IN, 4.2) as figure:
        rank1, mean_ap, attributes = panels = figure.subplots(1, 3)
        figure.subplots_adjust(left=0.05, right=0.99, top=0.79, bottom=0.12, wspace=0.2)
        for model, color in zip(comparison.models, _COLORS, strict=False):
            levels = model.results.levels
            groups = [level.groups.get("all") for level in levels]
            curve(rank1, heights, [it.rank1 for it in levels], [it.rank1_interval for it in levels], color)
            curve(mean_ap, heights, [it.map for it in levels], [it.map_interval for it in levels], color)
            intervals = [it and it.balanced_accuracy_interval for it in groups]
            curve(attributes, heights, [it and it.balanced_accuracy for it in groups], intervals, color)
        lines = list(rank1.lines)
        for model, color in zip(comparison.models, _COLORS, strict=False):
            if degraded := model.results.degraded:
                curve(rank1, heights, [it.rank1 for it in degraded.levels], None, color, **DEGRADED)
                curve(mean_ap, heights, [it.map for it in degraded.levels], None, color, **DEGRADED)
        titles = {"Rank-1": first.chance_rank1, "mAP": first.chance_map, "Attributes, balanced accuracy": 0.5}
        for axes, (title, chance) in zip(panels, titles.items(), strict=True):
            axes.axhline(chance, **DASHED)
            axes.set_title(title, y=1.0)
            percent_axis(axes, 0.0, 0.2)
            sweep_axis(axes, first, 6)
        names = [model.name[-30:] for model in comparison.models]
        figure.legend(lines, names, loc="upper left", ncols=4, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")
