"""The traffic report's page and table."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from reid.report.axes import WIDTH_IN, percent_axis
from reid.report.pages import write_page
from reid.report.style import BLUE, GREEN, MUTED, ORANGE, rendered, styled_figure
from reid.report.tables import write_tables
from reid.results.traffic import Run, Traffic

TITLES = {"frames": "Frames to the hub", "crops": "Crops to the hub", "edge": "Matching at the edge"}
_COLOURS = {"frames": ORANGE, "crops": BLUE, "edge": GREEN}


def write_traffic(results: Traffic, folder: Path) -> None:
    write_tables({"runs": [run.model_dump() for run in results.runs]}, folder)
    fastest = {run.placement: run for run in sorted(results.runs, key=lambda run: run.bandwidth_mbit_s)}
    context = {"results": results, "setting": results.setting, "titles": TITLES, "fastest": fastest}
    write_page(folder, "traffic.html", {"runs": _chart(results, list(fastest.values()))}, (), context)


def _chart(results: Traffic, fastest: list[Run]) -> bytes:
    speeds = results.setting.bandwidths_mbit_s
    with styled_figure(WIDTH_IN, 3.9) as figure:
        sizes, delays, accuracy = figure.subplots(1, 3)
        figure.subplots_adjust(left=0.06, right=0.99, top=0.8, bottom=0.13, wspace=0.32)
        for place, last in enumerate(fastest):
            runs, colour = [run for run in results.runs if run.placement == last.placement], _COLOURS[last.placement]
            middles, width = np.arange(len(speeds)) + (place - (len(fastest) - 1) / 2) * 0.27, 0.25
            crop_bytes = np.array([last.radio_bytes_per_crop, last.backhaul_bytes_per_crop], float)
            sizes.bar(middles[0] + np.arange(2), crop_bytes, width, color=colour, label=TITLES[last.placement])
            p50, p99 = np.array([(run.p50_ms, run.p99_ms) for run in runs], float).T
            delays.bar(middles, p99, width, color=colour, alpha=0.3)
            delays.bar(middles, p50, width, color=colour)
            for middle in middles[np.isnan(p50)]:
                delays.text(
                    middle, 0.03, "late", color=colour, rotation=90, ha="center", transform=delays.get_xaxis_transform()
                )
            accuracy.bar(middles, np.array([run.rank1 for run in runs], float), width, color=colour, alpha=0.3)
            accuracy.bar(middles, np.array([run.identified for run in runs], float), width, color=colour)
        _log_bars(sizes, "Bytes for each crop", 100, EngFormatter("B"))
        _log_bars(delays, "Camera to hub: p50, and p99 pale", 1, lambda ms, _: f"{ms:,.0f} ms")
        sizes.set_xticks([0, 1], ["radio", "backhaul"])
        accuracy.set_title("Identified, and Rank-1 pale")
        percent_axis(accuracy, 0.0, 0.2)
        for axes in (delays, accuracy):
            axes.set_xticks(range(len(speeds)), [f"{it:g}" for it in speeds])
            axes.set(xlim=(-0.5, len(speeds) - 0.5), xlabel="Mbit/s")
        for axes in (sizes, delays, accuracy):
            axes.set_axisbelow(True)
            axes.grid(False, axis="x")
        figure.legend(loc="upper left", ncols=3, bbox_to_anchor=(0.05, 1.0), labelcolor=MUTED)
        return rendered(figure, "svg")


def _log_bars(axes: Axes, title: str, floor: float, formatter: object) -> None:
    axes.set_ylim(floor, max(2 * axes.get_ylim()[1], 100 * floor))
    axes.set(title=title, yscale="log")
    axes.yaxis.set_major_formatter(formatter)  # type: ignore[arg-type]
    axes.minorticks_off()
