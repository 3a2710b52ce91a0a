"""Draws the README's picture from a finished demo: python scripts/draw_overview.py demo docs/images/overview.jpg"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from airsim_capture import open_dataset
from reid.report.style import INK, MUTED, styled_figure
from reid.report.wording import ATTRIBUTE_LABELS

VIEWS = ((0, 120), (66, 120), (199, 240))
"""Each row's person and azimuth."""
DISTANCES_M = (6, 18, 36, 72, 108, 144)
CURVES = ("upred", "down", "hat", "clothes", "backpack")


def draw_crops(figure, crops):
    grid = figure.add_gridspec(
        len(VIEWS), len(DISTANCES_M), left=0.01, right=0.45, top=0.88, bottom=0.02, wspace=0.03, hspace=0.03
    )
    for row, (person, azimuth) in enumerate(VIEWS):
        own = (crops.column("person") == person) & (crops.column("planned_azimuth_deg") == azimuth)
        for column, distance in enumerate(DISTANCES_M):
            crop = crops[int(np.argmax(own & (crops.column("planned_distance_m") == distance)))]
            axes = figure.add_subplot(grid[row, column])
            axes.imshow(crop.image, aspect="auto", interpolation="nearest" if column else "antialiased")
            axes.set_axis_off()
            if not row:
                axes.set_title(f"{distance} m\n{crop.pixel_height} px", loc="center", weight="normal")


def draw_curves(figure, results):
    axes, levels = figure.add_axes((0.52, 0.11, 0.46, 0.8)), results["levels"]
    distances = [level["distance_m"] for level in levels]
    axes.plot(distances, [level["rank1"] for level in levels], color=INK, label="Identity (Rank-1)")
    for name in CURVES:
        accuracies = [level["attributes"][name]["balanced_accuracy"] for level in levels]
        axes.plot(distances, accuracies, label=ATTRIBUTE_LABELS[name])
    axes.axhline(0.5, color=MUTED, linestyle="--", linewidth=1, label="Chance for an attribute")
    title = f"Balanced accuracy on {results['identities']} unseen synthetic people"
    axes.set(xscale="log", xlabel="distance (m)", title=title, ylim=(0.48, 1.01))
    axes.set_xticks(DISTANCES_M, map(str, DISTANCES_M))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend(loc=(0.02, 0.07))


if __name__ == "__main__":
    demo, out = map(Path, sys.argv[1:])
    with styled_figure(11, 4.8) as figure:
        draw_crops(figure, open_dataset(demo / "test.h5"))
        draw_curves(figure, json.loads((demo / "report" / "results.json").read_text()))
        figure.savefig(out, dpi=130, pil_kwargs={"quality": 90})
