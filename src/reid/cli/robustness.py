"""`reid robustness`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import InputError, JsonFlag, show_result
from reid.cli import options


def robustness(
    data: options.DataArgument,
    model: options.ModelOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results.json, the tables and report.html go.")],
    attributes: options.AttributesOption = None,
    areas: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Shares of a query's area, as 0.16,0.04.  [default: sides of 1.0 to 0.1]"),
    ] = None,
    margin_kept: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of its margin over chance a score must keep to hold.")
    ] = 0.8,
    fewest_people: Annotated[
        int, typer.Option(min=2, metavar="N", help="People needed with an attribute, and without, for a verdict.")
    ] = 10,
    gallery: options.GalleryOption = None,
    allow_different_places: options.DifferentPlacesFlag = False,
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
    from reid.cli.summaries import robustness_text
    from reid.data.opening import open_data
    from reid.experiments.robustness import RobustnessOptions, run_robustness
    from reid.report.robustness_page import PAGE_NAME
    from reid.scoring.protocols import GridOptions
    from reid.scoring.verdicts import HoldRule

    grid, rule = GridOptions(gallery, allow_different_places), HoldRule(margin_kept, fewest_people)
    settings = RobustnessOptions(grid, rule, None if areas is None else _parse_areas(areas))
    data_set = open_data(data, attributes)
    results = run_robustness(data_set, options.open_extractor(model, device, precision, no_cache), out, settings)
    show_result(f"{robustness_text(results)}\n\nReport: {out / PAGE_NAME}", results.model_dump(), as_json)


def _parse_areas(text: str) -> list[float]:
    try:
        return [float(area) for area in text.split(",")]
    except ValueError:
        raise InputError(f"--areas {text!r} is not a list of numbers. Write it as 0.16,0.09,0.04.") from None
