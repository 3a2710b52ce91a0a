"""`reid filter`"""

from typing import Annotated

import typer

from airsim_capture import JsonFlag, show_result
from reid.cli import options


def filter(
    data: options.DataArgument,
    model: options.AnyModelOption,
    out: options.ReportOption,
    attributes: options.AttributesOption = None,
    keep: options.KeepOption = 0.98,
    shares: Annotated[
        bool, typer.Option("--shares", help="Also take colours from AMD's shares of each pair's distance. It is slow.")
    ] = False,
    areas: options.AreasOption = None,
    protocol: options.ProtocolOption = None,
    split: options.SplitOption = options.Split.TEST,
    people: options.PeopleOption = None,
    degrade: options.DegradeOption = None,
    gallery_data: options.GalleryDataOption = None,
    distractors: options.DistractorsOption = None,
    gallery: options.GalleryOption = None,
    allow_different_places: options.DifferentPlacesFlag = False,
    preprocess: options.PreprocessOption = None,
    attribute_model: options.AttributeModelOption = None,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    no_cache: options.NoCacheFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Report what filtering the gallery by attributes saves and costs, as people get smaller.

    It runs the calibrated filter, and the paper's Top(n,m) on upper and lower colours for n, m = 1 to 3. Variants that
    read the test people's labels are marked as oracles.

    \b
    Example:
      reid filter orbit.h5 --model model --out filtering
    """
    from reid.cli.summaries import filtering_text
    from reid.experiments.filtering import FilterOptions, run_filtering
    from reid.report.pages import PAGE_NAME
    from reid.scoring.grid_protocol import GridOptions

    grid, strangers = GridOptions(gallery, allow_different_places), options.open_optional(distractors)
    other, camera = options.open_optional(gallery_data), options.open_camera(degrade)
    settings = FilterOptions(grid, options.parse_areas(areas), keep, strangers, shares, other, camera)
    data_set = options.open_tested(data, attributes, protocol, split, people)
    loaded = options.open_model(model, device, precision, preprocess, attribute_model)
    results = run_filtering(data_set, options.open_extractor(loaded, no_cache), out, settings)
    show_result(f"{filtering_text(results)}\n\nReport: {out / PAGE_NAME}", results.model_dump(), as_json)
