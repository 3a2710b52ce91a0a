"""Collects the loss and validation curves, and keeps them on disk beside the model."""

from pathlib import Path
from statistics import fmean

from airsim_capture import write_atomically, write_csv
from reid.report.training_chart import draw_training_chart
from reid.results.training import CurvePoint, Validation
from reid.training.pace import Position

CHART_NAME = "training.png"
TABLE_NAME = "training.csv"
LOSS_POINTS = 100


class Curves:
    def __init__(self, points: list[CurvePoint], steps_per_epoch: int) -> None:
        self.points = list(points)
        self._steps_per_epoch = steps_per_epoch
        self._pending: list[dict[str, float]] = []
        self._marked_share = 0.0

    def add(self, losses: dict[str, float], position: Position, validation: Validation | None) -> None:
        """Called after every step."""
        self._pending.append(losses)
        if validation or position.share - self._marked_share >= 1 / LOSS_POINTS:
            means = {name: fmean(step[name] for step in self._pending) for name in losses}
            epoch = position.step / self._steps_per_epoch
            self.points.append(
                CurvePoint(
                    step=position.step, epoch=epoch, seconds=position.seconds, losses=means, validation=validation
                )
            )
            self._pending, self._marked_share = [], position.share

    def write(self, folder: Path) -> None:
        terms, scores = list(self.points[0].losses), list(Validation.model_fields)
        header = ["step", "epoch", "seconds", *(f"loss_{it}" for it in terms), *(f"validation_{it}" for it in scores)]
        rows = (
            [
                it.step,
                it.epoch,
                it.seconds,
                *it.losses.values(),
                *(getattr(it.validation, name, None) for name in scores),
            ]
            for it in self.points
        )
        write_csv(folder / TABLE_NAME, header, rows)
        write_atomically(folder / CHART_NAME, draw_training_chart(self.points))
