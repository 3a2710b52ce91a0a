"""The loss and validation curves of a training run."""

from collections.abc import Sequence

from matplotlib.ticker import PercentFormatter

from reid.report.style import rendered, styled_figure
from reid.results.training import SHRUNK_AREA, CurvePoint

_SCORES = {
    "rank1": "Rank-1",
    "map": "mAP",
    "shrunk_rank1": f"Rank-1 at {SHRUNK_AREA:.0%} area",
    "attribute_accuracy": "attribute accuracy",
}


def draw_training_chart(points: Sequence[CurvePoint]) -> bytes:
    """As PNG."""
    with styled_figure(10, 3.8) as figure:
        losses, scores = figure.subplots(1, 2, sharex=True)
        figure.subplots_adjust(left=0.05, right=0.98, top=0.9, bottom=0.14, wspace=0.16)
        for term in points[0].losses:
            losses.plot([point.epoch for point in points], [point.losses[term] for point in points], label=term)
        losses.set(title="Training loss", xlabel="epoch", xlim=(0, None), ylim=(0, None))
        losses.legend(loc="upper right")

        for field, label in _SCORES.items():
            known = [(it.epoch, value) for it in points if (value := getattr(it.validation, field, None)) is not None]
            if known:
                scores.plot(*zip(*known, strict=True), marker="o", label=label)
        scores.set(title="Held-out people", xlabel="epoch", ylim=(0, 1.02))
        scores.yaxis.set_major_formatter(PercentFormatter(1))
        scores.legend(loc="lower right")
        return rendered(figure, "png")
