"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from reid.features.extraction import Extractor


class Precision(StrEnum):
    AUTO = "auto"
    BF16 = "bf16"
    FP32 = "fp32"


DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help="An HDF5 file, or a Market-1501 folder.")]
ModelOption = Annotated[Path, typer.Option("--model", metavar="MODEL", help="The folder that `reid train` made.")]
AttributesOption = Annotated[
    Path | None,
    typer.Option(
        "--attributes", metavar="FILE", help="Market's market_attribute.mat, unless it is in or beside the folder."
    ),
]
DeviceOption = Annotated[str, typer.Option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
PrecisionOption = Annotated[Precision, typer.Option("--precision", help="auto is bf16 where that is fast.")]
NoCacheFlag = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write cached embeddings.")]
GalleryOption = Annotated[
    float | None,
    typer.Option("--gallery", metavar="METRES", help="A grid orbit's gallery distance.  [default: the nearest]"),
]
DifferentPlacesFlag = Annotated[
    bool,
    typer.Option(
        "--allow-different-places", help="Score a grid orbit even though backgrounds may give its people away."
    ),
]


def open_extractor(model: Path, device: str, precision: Precision, no_cache: bool) -> "Extractor":
    from airsim_capture import progress_bar
    from reid.features.cache import FeatureCache
    from reid.features.extraction import Extractor
    from reid.models.loading import load_model

    cache = None if no_cache else FeatureCache.default()
    return Extractor(load_model(model, device, precision.value), cache, progress_bar)
