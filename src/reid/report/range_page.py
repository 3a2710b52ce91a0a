"""The range report: its table, its chart and its page."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from reid.report.axes import DASHED, WIDTH_IN, curve, log_axis, percent_axis
from reid.report.pages import write_page
from reid.report.style import BLUE, GREEN, ORANGE, PURPLE, rendered, styled_figure
from reid.report.tables import Row, flat, write_tables
from reid.report.wording import limit_text, pitch_text
from reid.results.range import PitchRange, Point, Range
from reid.results.reach import EVERYONE

PANELS_PER_ROW = 3
_COLORS = {"10": GREEN, "100": PURPLE, EVERYONE: BLUE}


def write_range_report(results: Range, folder: Path) -> None:
    write_tables({"range": list(_rows(results))}, folder)
    conditions = {flag: own for flag in (True, False) if (own := [it for it in results.ranges if it.degraded == flag])}
    charts = {str(flag): _chart(own, results.target) for flag, own in conditions.items()}
    context = {"results": results, "conditions": conditions, "limit_text": limit_text, "pitch_text": pitch_text}
    write_page(folder, "range.html", charts, (), context)


def _rows(results: Range) -> Iterator[Row]:
    for own in results.ranges:
        for limit in own.limits:
            point = limit.point
            scores = {"rank1": point and point.rank1[limit.gallery], "true_accepts": point and point.true_accepts}
            row: Row = {"degraded": own.degraded, "pitch_deg": own.pitch_deg, "people": limit.people}
            row |= {"outcome": limit.outcome}
            row |= {name: getattr(point, name, None) for name in ("altitude_m", "distance_m", "pixel_height")}
            for name, score in scores.items():
                row |= {name: getattr(score, "value", None), f"{name}_interval": getattr(score, "interval", None)}
            yield flat(row)


def _chart(ranges: list[PitchRange], target: float) -> bytes:
    columns = min(PANELS_PER_ROW, len(ranges))
    rows = -(-len(ranges) // columns)
    height_in = 3.2 * rows + 0.5
    with styled_figure(WIDTH_IN, height_in) as figure:
        margins = {"left": 0.05, "right": 0.99, "top": 1 - 0.7 / height_in, "bottom": 0.5 / height_in}
        grid = figure.add_gridspec(rows, columns, wspace=0.17, hspace=0.38, **margins)
        for index, own in enumerate(ranges):
            _panel(figure.add_subplot(grid[divmod(index, columns)]), own, target)
        keys = [
            Line2D([], [], color=_COLORS[it.gallery], label=f"Rank-1 among {it.people:,}") for it in ranges[0].limits
        ]
        keys.append(Line2D([], [], color=ORANGE, linewidth=1, label="true accepts at 1% false"))
        keys.append(Line2D([], [], label="target", **DASHED))
        figure.legend(handles=keys, loc="upper left", ncols=len(keys), bbox_to_anchor=(0.04, 1.0))
        return rendered(figure, "svg")


def _panel(axes: Axes, own: PitchRange, target: float) -> None:
    first = own.points[0]
    label = "altitude (m)" if first.altitude_m else "distance (m)" if first.distance_m else "pixel height"
    across = [_position(point) for point in own.points]
    for limit in own.limits:
        scores, color = [point.rank1[limit.gallery] for point in own.points], _COLORS[limit.gallery]
        curve(axes, across, [it.value for it in scores], [it.interval for it in scores], color)
        if limit.point:
            place = _position(limit.point)
            axes.plot([place, place], [0, target], color=color, linewidth=1, linestyle=(0, (1, 2)))
            axes.plot(place, target, color=color, marker=">" if limit.outcome == "at_least" else "D", markersize=6)
    accepts = [point.true_accepts and point.true_accepts.value for point in own.points]
    curve(axes, across, accepts, None, ORANGE, linewidth=1, markersize=2)
    axes.axhline(target, **DASHED)
    axes.set_title(f"Pitch {pitch_text(own.pitch_deg)}", y=1.0)
    percent_axis(axes, 0.0, 0.2)
    log_axis(axes, across, label, 8, falling=not first.distance_m)


def _position(point: Point) -> float:
    return point.altitude_m or point.distance_m or point.pixel_height
