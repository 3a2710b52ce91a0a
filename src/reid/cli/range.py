"""`reid range`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airsim_capture import InputError, JsonFlag, show_result

if TYPE_CHECKING:
    from reid.results.range import PitchRange, Range
    from reid.results.reach import Bounded


def range(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder that `reid robustness` wrote.")],
    resolution: Annotated[str, typer.Option(metavar="WxH", help="Of the video that is searched, as 3840x2160.")],
    dfov: Annotated[
        float | None, typer.Option(metavar="DEG", help="Its diagonal field of view, as on data sheets.")
    ] = None,
    hfov: Annotated[float | None, typer.Option(metavar="DEG", help="Its horizontal one, instead.")] = None,
    target: Annotated[float, typer.Option(metavar="SHARE", help="The Rank-1 that must be reached.")] = 0.9,
    pitch: Annotated[
        float | None, typer.Option(metavar="DEG", help="Below the horizon.  [default: each that was measured]")
    ] = None,
    altitude: Annotated[float | None, typer.Option(metavar="M", help="Also give the scores at this one.")] = None,
    filmed_pitch: Annotated[
        float | None, typer.Option(metavar="DEG", help="The pitch of the swept crops, if they record none.")
    ] = None,
    transfer: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A report of `reid transfer`, to set beside a synthetic figure.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the report.  [default: RESULTS/range]")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say how high a camera can fly and still tell people apart, from a measured sweep.

    For each pitch, and for galleries of 10, 100 and all people, it gives the greatest altitude at which the lower end
    of Rank-1's interval meets the target. It never goes beyond what was measured.

    \b
    Example:
      reid range report --resolution 3840x2160 --dfov 84 --target 0.9
    """
    if dfov is None and hfov is None:
        raise InputError("Give the camera's field of view: --dfov, as on its data sheet, or --hfov.")

    from airsim_capture import parse_lens
    from reid.experiments.range import Question, run_range
    from reid.report.pages import PAGE_NAME
    from reid.results.robustness import load_robustness
    from reid.results.transfer import load_transfer

    question = Question(parse_lens(resolution, hfov, dfov), target, pitch, altitude, filmed_pitch)
    folder = out or (results if results.is_dir() else results.parent) / "range"
    answer = run_range(load_robustness(results), question, load_transfer(transfer) if transfer else None, folder)
    show_result(f"{_text(answer)}\n\nReport: {folder / PAGE_NAME}", answer.model_dump(), as_json)


def _text(results: "Range") -> str:
    camera, asked = results.camera, results.asked_altitude_m
    lines = [
        f"{results.sweep.model} through {camera.width_px}x{camera.height_px} px and {camera.dfov_deg:.3g} degrees of "
        f"diagonal, for a Rank-1 of {100 * results.target:.4g}%."
    ]
    heading = f"{'pitch':>7} {'people':>7} {'greatest altitude':>18} {'height':>7} {'Rank-1':>19} {'true accepts':>19}"
    heading += f"{f'Rank-1 at {asked:g} m':>20}" if asked else ""
    for is_degraded, title in ((True, f"Degraded by {results.profile}"), (False, "With the pictures as they are")):
        if rows := [row for it in results.ranges if it.degraded == is_degraded for row in _rows(it, bool(asked))]:
            lines += ["", title, heading, *rows]
    lines += ["", f"True accepts are at {results.false_accepts:.0%} false accepts, with a threshold for each level."]
    if any(limit.point is None for own in results.ranges for limit in own.limits):
        lines.append("Where the target is not met, the row shows the nearest level.")
    lines += results.caveats
    return "\n".join([*lines, *(f"Transfer: {finding}" for finding in results.transfer or ())])


def _rows(own: "PitchRange", with_asked: bool) -> list[str]:
    from reid.report.wording import limit_text, pitch_text

    rows = []
    for limit in own.limits:
        point = limit.point or own.points[0]
        row = f"{pitch_text(own.pitch_deg):>7} {limit.people:7,} {limit_text(limit):>18} {point.pixel_height:4.0f} px"
        scores = [point.rank1[limit.gallery], point.true_accepts]
        scores += [own.at_altitude.rank1[limit.gallery] if own.at_altitude else None] if with_asked else []
        rows.append(row + "".join(f"{_bounded(score):>20}" for score in scores))
    return rows


def _bounded(score: "Bounded | None") -> str:
    return f"{score.value:.1%} ({100 * score.interval[0]:.1f}-{100 * score.interval[1]:.1f})" if score else "n/a"
