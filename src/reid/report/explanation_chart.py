"""A picture of two crops, their attention maps and each attribute's share of their distance."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from reid.report.style import BLUE, MUTED, rendered, styled_figure
from reid.report.wording import ATTRIBUTE_LABELS
from reid.results.explanation import AttendedCrop, Explanation

MAPS_SHOWN = 5
LONGEST_NAME = 60
_EXTENT = (0, 1, 2, 0)


def draw_explanation(explanation: Explanation, crops: Sequence[AttendedCrop]) -> bytes:
    """As PNG."""
    leading = list(explanation.attributes)[:MAPS_SHOWN]
    peak = max(crop.attention[name].max() for crop in crops for name in leading)
    with styled_figure(12, 5.8) as figure:
        grid = figure.add_gridspec(
            2, MAPS_SHOWN + 1, left=0.02, right=0.62, top=0.84, bottom=0.05, wspace=0.08, hspace=0.22
        )
        for row, crop in enumerate(crops):
            _draw_crop(figure.add_subplot(grid[row, 0]), crop, "AB"[row])
            for column, name in enumerate(leading, 1):
                axes = figure.add_subplot(grid[row, column])
                _draw_crop(
                    axes,
                    crop,
                    f"{ATTRIBUTE_LABELS[name]}\n{explanation.attributes[name].probabilities[row]:.0%} likely",
                )
                axes.imshow(
                    crop.attention[name],
                    "inferno",
                    vmin=0,
                    vmax=peak,
                    alpha=0.6,
                    extent=_EXTENT,
                    interpolation="bicubic",
                )
        _draw_shares(figure.add_axes((0.75, 0.06, 0.23, 0.83)), explanation)
        title = f"Distance {explanation.distance:.3f}; the attributes add up to {explanation.explained_distance:.3f}"
        figure.text(0.02, 0.96, title, weight="bold", size=12)
        names = f"A: {crops[0].name[-LONGEST_NAME:]}    B: {crops[1].name[-LONGEST_NAME:]}"
        figure.text(0.02, 0.925, names, color=MUTED)
        return rendered(figure, "png")


def _draw_crop(axes: Axes, crop: AttendedCrop, title: str) -> None:
    axes.imshow(crop.image, extent=_EXTENT, interpolation="nearest")
    axes.set_title(title, size=8.5, weight="normal", loc="center")
    axes.set_axis_off()


def _draw_shares(axes: Axes, explanation: Explanation) -> None:
    shares = {ATTRIBUTE_LABELS[name]: it.share for name, it in explanation.attributes.items()}
    axes.barh(list(shares), list(shares.values()), color=[BLUE] * MAPS_SHOWN + [MUTED] * (len(shares) - MAPS_SHOWN))
    axes.set(title="Share of the distance", ylim=(len(shares) - 0.5, -0.5), axisbelow=True)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(False, axis="y")
