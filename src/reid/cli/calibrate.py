"""`reid calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from airsim_capture import InputError, JsonFlag, progress_bar, show_note, show_result
from reid.cli import options

RELIABLE_PEOPLE = 30


def calibrate(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="HDF5 files and Market-1501 folders.")],
    model: options.ModelOption,
    people: Annotated[int, typer.Option(min=2, max=5000, metavar="N", help="Use at most this many.")] = 200,
    device: options.DeviceOption = "auto",
    precision: options.PrecisionOption = options.Precision.AUTO,
    as_json: JsonFlag = False,
) -> None:
    """Fit a model's attribute filter again, on people that it was not trained on.

    `reid train` has done this on its validation people. Do it again after changing the weights, or to suit other
    cameras. A test split is never used. Run `reid index` again to copy the new fit into an index.

    \b
    Example:
      reid calibrate people.h5 --model model
    """
    from reid.data.opening import open_data
    from reid.models.loading import load_model
    from reid.search.calibration import DEFAULT_KEEP, calibration_file, why_uncalibrated
    from reid.search.fields import learned_fields
    from reid.training import calibration

    data_sets = [open_data(path) for path in data]
    loaded = load_model(model, device, precision.value)
    if not learned_fields(loaded.learned_attributes):
        raise InputError(f"{model}: {why_uncalibrated(loaded)} Train with labels; see `reid train --attributes`.")
    pool = calibration.untrained_people(data_sets, loaded.card.training, people)
    fitted = calibration.calibrate(loaded, pool, progress=progress_bar)
    if len(fitted.uids) < RELIABLE_PEOPLE:
        show_note(f"With under {RELIABLE_PEOPLE} people, the share of matches that the filter keeps is only a guide.")
    file = calibration_file(loaded.path)
    thresholds = dict(zip(fitted.heights_px, fitted.thresholds(DEFAULT_KEEP)[:, -1].tolist(), strict=True))
    lines = [
        f"Fitted on {fitted.matches:,} true matches of {len(fitted.uids):,} people.",
        f"To keep {DEFAULT_KEEP:.0%} of them in a full-size gallery, attributes must agree by at least:",
        *(f"{threshold:7.2f} for a query of {height:.0f} px" for height, threshold in thresholds.items()),
        f"Filter: {file}",
    ]
    levels = [{"pixel_height": height, "threshold": threshold} for height, threshold in thresholds.items()]
    fields = {"file": file, "people": len(fitted.uids), "matches": fitted.matches, "keep": DEFAULT_KEEP}
    show_result("\n".join(lines), fields | {"levels": levels}, as_json)
