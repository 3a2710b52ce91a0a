"""What a checkpoint says about itself: the network's shape, its preprocessing and its training."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from airsim_capture import Document

FORMAT_VERSION = 1

Positive = Annotated[float, Field(gt=0)]


class VitShape(Document):
    """The defaults are DINOv2-small's."""

    kind: Literal["vit"] = "vit"
    width: int = Field(default=384, ge=8, le=1536)
    depth: int = Field(default=12, ge=1, le=40)
    heads: int = Field(default=6, ge=1)
    patch_px: int = Field(default=14, ge=4, le=64)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads}).")
        return self


class Preprocessing(Document):
    """An RGB crop is stretched to this size, scaled to 0-1, and normalised by channel."""

    height_px: int = Field(default=154, ge=4, le=1024)
    width_px: int = Field(default=70, ge=4, le=1024)
    resize: Literal["area_or_cubic"] = "area_or_cubic"
    """OpenCV's INTER_AREA when neither side grows, and INTER_CUBIC otherwise."""
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[Positive, Positive, Positive] = (0.229, 0.224, 0.225)


class Architecture(Document):
    backbone: VitShape = VitShape()
    input: Preprocessing = Preprocessing()
    stripes: int = Field(default=3, ge=0, le=16)
    """Horizontal bands that are pooled apart, beside the whole-image feature."""

    @model_validator(mode="after")
    def _patches_fit(self) -> Self:
        patch_px = self.backbone.patch_px
        if self.input.height_px % patch_px or self.input.width_px % patch_px:
            raise ValueError(f"the input's height_px and width_px must be multiples of patch_px ({patch_px}).")
        if self.stripes > self.input.height_px // patch_px:
            raise ValueError(f"stripes must be at most the {self.input.height_px // patch_px} rows of patches.")
        return self

    @property
    def parts(self) -> int:
        return self.stripes + 1

    @property
    def embedding_size(self) -> int:
        return self.parts * self.backbone.width


class TrainingData(Document):
    name: str
    people: int
    crops: int


class TrainingRecord(Document):
    data: list[TrainingData]
    init: str
    recipe: dict[str, Any]
    seed: int
    steps: int
    epochs: float
    seconds: float
    device: str
    trained_uids: list[str]
    validation_uids: list[str]
    """Held out of training, for the curves and for fitting thresholds."""
    inherited_uids: list[str]
    """Seen by the checkpoint that training started from."""
    learned_attributes: list[str]
    """Those that the training people were labelled with."""

    @property
    def seen_uids(self) -> frozenset[str]:
        return frozenset([*self.trained_uids, *self.validation_uids, *self.inherited_uids])


class ModelCard(Document):
    format_version: int = FORMAT_VERSION
    package_version: str
    architecture: Architecture
    training: TrainingRecord
