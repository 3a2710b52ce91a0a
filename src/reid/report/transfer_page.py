"""The transfer report: its tables, its charts and its page."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes

from reid.report.axes import DASHED, DEGRADED, WIDTH_IN, curve, log_axis, percent_axis
from reid.report.pages import write_page
from reid.report.robustness_charts import small_panels
from reid.report.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, rendered, styled_figure
from reid.report.tables import Row, flat, write_tables
from reid.report.wording import ARM_LABELS, ATTRIBUTE_LABELS
from reid.results.transfer import Arm, Curve, Transfer

_COLORS = dict(zip(ARM_LABELS, (MUTED, ORANGE, BLUE, INK, PURPLE, GREEN), strict=True))


def write_transfer_report(results: Transfer, folder: Path) -> None:
    agreements = {"identity": results.identity, **results.attributes}
    tables = {
        "arms": list(map(_arm_row, results.arms)),
        "agreement": [{"attribute": name, **dict(it)} for name, it in agreements.items()],
        "curves": [row for own in results.curves for row in _curve_rows(own)],
    }
    write_tables(tables, folder)
    wanted = zip(results.judged_arms, ("synthetic", "real"), strict=True)
    judged = [next(it for it in results.curves if (it.arm, it.tested_on) == pair) for pair in wanted]
    charts = {"identity": _identity_chart(results)}
    if names := [name for name in results.attributes if all(name in it.points[0].attributes for it in judged)]:
        charts["attributes"] = _attributes_chart(judged, names)
    write_page(folder, "transfer.html", charts, (), {"results": results})


def _arm_row(arm: Arm) -> Row:
    names = "rank1", "rank1_interval", "map", "map_interval"
    differences = {f"difference_{name}": getattr(arm.from_real, name, None) for name in names}
    return flat(arm.model_dump(exclude={"from_real"}) | differences)


def _curve_rows(own: Curve) -> list[Row]:
    return [
        {"arm": own.arm, "tested_on": own.tested_on, "pixel_height": point.pixel_height, "score": name}
        | flat({"value": score.value, "value_interval": score.interval})
        for point in own.points
        for name, score in {"rank1": point.rank1, **point.attributes}.items()
    ]


def _identity_chart(results: Transfer) -> bytes:
    twice_tested = {it.arm for it in results.curves if it.tested_on == "synthetic"}
    panels = {
        "Every arm, on real people": [it for it in results.curves if it.tested_on == "real"],
        "Synthetic people (dashed) beside real ones": [it for it in results.curves if it.arm in twice_tested],
    }
    with styled_figure(WIDTH_IN, 4.4) as figure:
        figure.subplots_adjust(left=0.05, right=0.99, top=0.8, bottom=0.12, wspace=0.13)
        for axes, (title, curves) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for own in curves:
                _draw(axes, own, None, ARM_LABELS[own.arm])
            axes.set_title(title, y=1.0)
            percent_axis(axes, 0.0, 0.2)
            log_axis(axes, _heights(curves), "pixel height", 10)
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="upper left", ncols=3, bbox_to_anchor=(0.04, 1.0)
        )
        return rendered(figure, "svg")


def _attributes_chart(judged: Sequence[Curve], names: Sequence[str]) -> bytes:
    def height_axis(axes: Axes, labelled: bool) -> None:
        log_axis(axes, _heights(judged), "pixel height" if labelled else "", 4)

    with small_panels(len(names), height_axis) as (figure, panels):
        for axes, name in zip(panels, names, strict=True):
            for own in judged:
                _draw(axes, own, name, f"{ARM_LABELS[own.arm]}, on {own.tested_on} people")
            axes.axhline(0.5, label="chance", **DASHED)
            axes.set_title(ATTRIBUTE_LABELS[name], y=1.0)
            percent_axis(axes, 0.25, 0.25)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper left", ncols=3, bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def _draw(axes: Axes, own: Curve, attribute: str | None, label: str) -> None:
    scores = [point.attributes.get(attribute) if attribute else point.rank1 for point in own.points]
    values, intervals = [it and it.value for it in scores], [it and it.interval for it in scores]
    style = DEGRADED if own.tested_on == "synthetic" else {}
    curve(axes, _heights([own]), values, intervals, _COLORS[own.arm], label, **style)


def _heights(curves: Sequence[Curve]) -> list[float]:
    return [point.pixel_height for own in curves for point in own.points]
