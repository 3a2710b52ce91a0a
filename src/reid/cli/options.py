"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airsim_capture import InputError

if TYPE_CHECKING:
    from reid.features.extraction import Extractor
    from reid.models.interface import Model
    from reid.search.index import Index


class Precision(StrEnum):
    AUTO = "auto"
    BF16 = "bf16"
    FP32 = "fp32"


DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help="An HDF5 file, or a Market-1501 folder.")]
ModelOption = Annotated[Path, typer.Option("--model", metavar="MODEL", help="The folder that `reid train` made.")]
ANY_MODEL_HELP = "The folder that `reid train` made; or your own FILE.onnx, FILE.py:OBJECT or saved FILE.npz."
PREPROCESS_HELP = "What an ONNX file expects: torchreid, fast-reid, or a YAML file that states it."
AnyModelOption = Annotated[Path, typer.Option("--model", metavar="MODEL", help=ANY_MODEL_HELP)]
PreprocessOption = Annotated[str | None, typer.Option("--preprocess", metavar="NAME|FILE", help=PREPROCESS_HELP)]
AttributeModelOption = Annotated[
    Path | None,
    typer.Option("--attribute-model", metavar="MODEL", help="A model of `reid train` to take the attributes from."),
]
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


def open_model(
    model: Path, device: str, precision: Precision, preprocess: str | None = None, attribute_model: Path | None = None
) -> "Model":
    """For what the user has typed, which may name their own code. A path from a file goes to `load_model` instead."""
    from reid.models.loading import load_model
    from reid.models.objects import import_object, names_an_object

    source = import_object(str(model)) if names_an_object(str(model)) else model
    return load_model(source, device, precision.value, preprocess=preprocess, attribute_model=attribute_model)


def open_index_model(
    index: "Index",
    model: Path | None,
    device: str,
    precision: Precision,
    preprocess: str | None = None,
    attribute_model: Path | None = None,
) -> "Model":
    """The model that `index` was made with. What the user does not say is taken from its record, which runs no code."""
    from reid.models.loading import is_onnx, load_model
    from reid.models.objects import import_object, names_an_object
    from reid.models.sources import recorded_source

    source, recorded = recorded_source(index.path), index.header.model_path
    if not (model or (recorded and Path(recorded).exists())):
        raise InputError(
            f"{index.path} was made with the model {index.header.model_name!r}, which is not at "
            f"{recorded or 'a known place'}. Say where it is with --model."
        )
    path = model or Path(recorded or "")
    return load_model(
        import_object(str(model)) if model and names_an_object(str(model)) else path,
        device,
        precision.value,
        preprocess=preprocess or (source.preprocess if is_onnx(path) else None),
        attribute_model=attribute_model or source.attribute_model,
    )


def open_extractor(model: "Model", no_cache: bool) -> "Extractor":
    from airsim_capture import progress_bar
    from reid.features.cache import FeatureCache
    from reid.features.extraction import Extractor

    return Extractor(model, None if no_cache else FeatureCache.default(), progress_bar)
