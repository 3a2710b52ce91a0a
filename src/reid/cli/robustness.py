"""`reid robustness`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import JsonFlag, show_result
from reid.cli import options


def robustness(
    data: options.DataArgument,
    models: Annotated[
        list[Path],
        typer.Option(
            "--model", metavar="MODEL", help="The folder that `reid train` made. Repeat it to compare models."
        ),
    ],
    out: options.ReportOption,
    attributes: options.AttributesOption = None,
    areas: options.AreasOption = None,
    distractors: options.DistractorsOption = None,
    margin_kept: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of its margin over chance a score must keep to hold.")
    ] = 0.8,
    fewest_people: Annotated[
        int, typer.Option(min=2, metavar="N", help="People needed with an attribute, and without, for a verdict.")
    ] = 10,
    gallery: options.GalleryOption = None,
    allow_different_places: options.DifferentPlacesFlag = False,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    no_cache: options.NoCacheFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Report how identity and each attribute fare as people get smaller.

    A grid orbit is swept by distance. In other data the queries are shrunk, from 100% to 1% of their area.

    \b
    Example:
      reid robustness orbit.h5 --model model --out report
    """
    from reid.cli.summaries import comparison_text, robustness_text
    from reid.data.opening import open_data
    from reid.experiments.comparison import run_comparison
    from reid.experiments.robustness import RobustnessOptions, run_robustness
    from reid.report.pages import PAGE_NAME
    from reid.scoring.protocols import GridOptions
    from reid.scoring.verdicts import HoldRule

    grid, rule = GridOptions(gallery, allow_different_places), HoldRule(margin_kept, fewest_people)
    strangers = open_data(distractors) if distractors else None
    settings = RobustnessOptions(grid, rule, options.parse_areas(areas), strangers)
    data_set = open_data(data, attributes)
    extractors = [
        options.open_extractor(options.open_model(model, device, precision, preprocess, attribute_model), no_cache)
        for model in models
    ]
    if len(extractors) == 1:
        results = run_robustness(data_set, extractors[0], out, settings)
        text, fields = robustness_text(results), results.model_dump()
    else:
        comparison = run_comparison(data_set, extractors, out, settings)
        text, fields = comparison_text(comparison), comparison.model_dump()
    show_result(f"{text}\n\nReport: {out / PAGE_NAME}", fields, as_json)
