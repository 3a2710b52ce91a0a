"""`reid robustness`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import InputError, JsonFlag, show_result
from reid.cli import options


def robustness(
    data: options.DataArgument,
    models: Annotated[
        list[Path], typer.Option("--model", metavar="MODEL", help=f"{options.ANY_MODEL_HELP} Repeat it to compare.")
    ],
    out: options.ReportOption,
    attributes: options.AttributesOption = None,
    areas: options.AreasOption = None,
    by: options.ByOption = None,
    bins: Annotated[
        str | None, typer.Option(metavar="N|LIST", help="How many bins, or their edges, as 16,32,64.  [default: 8]")
    ] = None,
    degrade: options.DegradeOption = None,
    gallery_data: options.GalleryDataOption = None,
    distractors: options.DistractorsOption = None,
    protocol: options.ProtocolOption = None,
    split: options.SplitOption = options.Split.TEST,
    people: options.PeopleOption = None,
    margin_kept: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of its margin over chance a score must keep to hold.")
    ] = 0.8,
    fewest_people: Annotated[
        int, typer.Option(min=2, metavar="N", help="People needed with an attribute, and without, for a verdict.")
    ] = 10,
    gallery: options.GalleryOption = None,
    allow_different_places: options.DifferentPlacesFlag = False,
    preprocess: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE", help=f"{options.PREPROCESS_HELP} Give one for all, or one for each."),
    ] = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    no_cache: options.NoCacheFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Report how identity and each attribute fare as people get smaller.

    A grid orbit is swept by distance. Random views and real crops are binned by their native height. Crops that were
    resized, as Market-1501's were, are shrunk from 100% to 1% of their area.

    \b
    Examples:
      reid robustness orbit.h5 --model model --out report
      reid robustness orbit.h5 --gallery-data street.h5 --degrade drone --model model --out report
      reid robustness flight.h5 --by altitude_m --model osnet.onnx --preprocess torchreid --out report
    """
    from reid.cli.summaries import comparison_text, robustness_text
    from reid.experiments.comparison import run_comparison
    from reid.experiments.robustness import RobustnessOptions, run_robustness
    from reid.report.pages import PAGE_NAME
    from reid.scoring.grid_protocol import GridOptions
    from reid.scoring.verdicts import HoldRule

    settings = RobustnessOptions(
        grid=GridOptions(gallery, allow_different_places),
        rule=HoldRule(margin_kept, fewest_people),
        areas=options.parse_areas(areas),
        distractors=options.open_optional(distractors),
        gallery_data=options.open_optional(gallery_data),
        camera=options.open_camera(degrade),
        by=by,
        bins=options.parse_bins(bins),
    )
    data_set = options.open_tested(data, attributes, protocol, split, people)
    extractors = [
        options.open_extractor(options.open_model(model, device, precision, own, attribute_model), no_cache)
        for model, own in zip(models, _for_each(models, preprocess or []), strict=True)
    ]
    if len(extractors) == 1:
        results = run_robustness(data_set, extractors[0], out, settings)
        text, fields = robustness_text(results), results.model_dump()
    else:
        comparison = run_comparison(data_set, extractors, out, settings)
        text, fields = comparison_text(comparison), comparison.model_dump()
    show_result(f"{text}\n\nReport: {out / PAGE_NAME}", fields, as_json)


def _for_each(models: list[Path], preprocess: list[str]) -> list[str | None]:
    from reid.models.loading import is_onnx

    wanted = sum(map(is_onnx, models))
    if preprocess and (not wanted or len(preprocess) not in (1, wanted)):
        raise InputError(
            f"--preprocess is given {len(preprocess)} times for {wanted} ONNX files. Give one for all, or one for each."
        )
    remaining = iter(preprocess * wanted)
    return [next(remaining, None) if is_onnx(model) else None for model in models]
