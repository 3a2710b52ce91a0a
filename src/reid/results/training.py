"""The history of a training run."""

from airsim_capture import Document

SHRUNK_AREA = 0.04


class Validation(Document):
    """Scores on the held-out people. The shrunk queries keep `SHRUNK_AREA` of their pixels."""

    rank1: float
    map: float
    shrunk_rank1: float
    shrunk_map: float
    attribute_accuracy: float | None

    def __str__(self) -> str:
        text = f"Rank-1 {self.rank1:.1%}, mAP {self.map:.1%}, Rank-1 at {SHRUNK_AREA:.0%} area {self.shrunk_rank1:.1%}"
        return text if self.attribute_accuracy is None else f"{text}, attributes {self.attribute_accuracy:.1%}"


class CurvePoint(Document):
    step: int
    epoch: float
    seconds: float
    losses: dict[str, float]
    """Each term's mean since the point before."""
    validation: Validation | None = None


class TrainingResult(Document):
    model: str
    people: int
    validation_people: int
    crops: int
    steps: int
    epochs: float
    seconds: float
    device: str
    resumed_at_step: int | None
    validation: Validation
    curve: list[CurvePoint]
