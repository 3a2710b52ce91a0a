"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airsim_capture import InputError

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
ReportOption = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Where results.json, the tables and report.html go.")
]
AreasOption = Annotated[
    str | None,
    typer.Option(
        "--areas", metavar="LIST", help="Shares of a query's area, as 0.16,0.04.  [default: sides of 1 to 0.1]"
    ),
]
DistractorsOption = Annotated[
    Path | None,
    typer.Option("--distractors", metavar="DATA", help="Add this data set's gallery to the gallery, as wrong answers."),
]
KeepOption = Annotated[
    float,
    typer.Option("--keep", metavar="SHARE", help="Of true matches, for the calibrated filter: 0.8 to 1 (no filter)."),
]


def parse_areas(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(area) for area in text.split(",")]
    except ValueError:
        raise InputError(f"--areas {text!r} is not a list of numbers. Write it as 0.16,0.09,0.04.") from None


def open_extractor(model: Path, device: str, precision: Precision, no_cache: bool) -> "Extractor":
    from airsim_capture import progress_bar
    from reid.features.cache import FeatureCache
    from reid.features.extraction import Extractor
    from reid.models.loading import load_model

    cache = None if no_cache else FeatureCache.default()
    return Extractor(load_model(model, device, precision.value), cache, progress_bar)
