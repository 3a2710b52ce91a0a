"""`reid embed`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import InputError, JsonFlag, OverwriteFlag, progress_bar, refuse_existing, show_result
from reid.cli import options


def embed(
    data: options.DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.npz|DIR", help="The embeddings; without --model, the crops.")],
    model: Annotated[Path | None, typer.Option("--model", metavar="MODEL", help=options.ANY_MODEL_HELP)] = None,
    attributes: options.AttributesOption = None,
    areas: options.AreasOption = None,
    by: options.ByOption = None,
    degrade: options.DegradeOption = None,
    gallery_data: options.GalleryDataOption = None,
    distractors: options.DistractorsOption = None,
    protocol: options.ProtocolOption = None,
    split: options.SplitOption = options.Split.TEST,
    people: options.PeopleOption = None,
    gallery: options.GalleryOption = None,
    allow_different_places: options.DifferentPlacesFlag = False,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    no_cache: options.NoCacheFlag = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Save the embeddings of every crop that `reid robustness` would use, or export those crops to embed elsewhere.

    Shrunk and degraded queries are among them; --areas 1 shrinks none. Saved embeddings work as a --model.

    \b
    Examples:
      reid embed orbit.h5 --model model --out orbit.npz
      reid embed orbit.h5 --degrade drone --out crops
    """
    if (out.suffix.lower() == ".npz") != (model is not None):
        raise InputError(f"--out {out}: give FILE.npz with --model for embeddings, or a folder without it for crops.")

    from reid.experiments.exchange import LIST_NAME, embed_crops, export_crops
    from reid.experiments.robustness import RobustnessOptions
    from reid.scoring.grid_protocol import GridOptions

    refuse_existing(out if model else out / LIST_NAME, overwrite)
    settings = RobustnessOptions(
        grid=GridOptions(gallery, allow_different_places),
        areas=options.parse_areas(areas),
        distractors=options.open_optional(distractors),
        gallery_data=options.open_optional(gallery_data),
        camera=options.open_camera(degrade),
        by=by,
    )
    data_set = options.open_tested(data, attributes, protocol, split, people)
    if model is None:
        count = export_crops(data_set, settings, out, progress_bar)
        text = (
            f"Exported {count:,} crops, listed in {out / LIST_NAME}. Embed them, and save that for --model with:\n"
            '  numpy.savez("mine.npz", format_version=1, files=NAMES, embeddings=FEATURES)'
        )
        show_result(text, {"out": out, "crops": count}, as_json)
        return
    extractor = options.open_extractor(
        options.open_model(model, device, precision, preprocess, attribute_model), no_cache
    )
    count, size = embed_crops(data_set, extractor, settings, out).embeddings.shape
    show_result(
        f"Saved {count:,} embeddings of size {size} to {out}", {"out": out, "crops": count, "size": size}, as_json
    )
