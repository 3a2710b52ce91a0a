"""What an altitude from `reid range` rests on, in plain words."""

import math
from collections.abc import Sequence

from reid.experiments.reach import GALLERY_SIZES, WOBBLE_DEG
from reid.results.range import PitchRange
from reid.results.robustness import Robustness
from reid.results.transfer import Transfer


def range_caveats(
    sweep: Robustness, ranges: Sequence[PitchRange], target: float, transfer: Transfer | None, person_height_m: float
) -> list[str]:
    cells = [cell for curve in sweep.reach for cell in curve.cells]
    needed = math.ceil(math.log((1 - sweep.rule.confidence) / 2) / math.log(target))
    too_large = " or ".join(str(size) for size in GALLERY_SIZES if size > sweep.gallery_people)
    spans = [curve.pitch_span_deg for curve in sweep.reach if curve.pitch_span_deg]
    pooled = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in spans if high - low > WOBBLE_DEG)
    remarks = {
        "This is an upper bound: query and gallery share a scene. For a fair figure, sweep with --gallery-data.": (
            sweep.upper_bound
        ),
        "Haze, shake and people whom the detector misses are not modelled, and all grow with distance.": True,
        f"Pitches are pooled, and each band stands at its median: {pooled} degrees.": pooled,
        "The pictures had no blur, noise, compression or box errors added. For a real camera, sweep with --degrade "
        "drone.": sweep.synthetic and not sweep.degraded,
        "The queries were shrunk, which adds none of a distant camera's blur or haze.": sweep.sweep == "area",
        "Pixel heights are nominal: the crops were resized before publication.": sweep.nominal_heights,
        "Some crops record no pitch, so they give a pixel height but no altitude. State it with --filmed-pitch.": any(
            it.pitch_deg is None for it in ranges
        ),
        f"The crops record no distance and focal length, so people are taken to be {person_height_m} m tall.": any(
            cell.metres_per_pixel is None for cell in cells
        )
        and any(it.pitch_deg is not None for it in ranges),
        f"The gallery has {sweep.gallery_people:,} people, so there is no figure for {too_large}.": too_large,
        f"Showing {target:.4g} takes at least {needed:,} people at a level, even if none is ever missed; no level has "
        "as many.": max(cell.people for cell in cells) < needed,
    }
    about_identity = [note for note in sweep.notes if not note.startswith(("Attributes ", "AMD's "))]
    return [*_origin(sweep, transfer), *(remark for remark, applies in remarks.items() if applies), *about_identity]


def _origin(sweep: Robustness, transfer: Transfer | None) -> list[str]:
    if not sweep.synthetic:
        return [f"The people of {sweep.data} are real."]
    if transfer is None:
        return [
            f"The people of {sweep.data} are synthetic, and no transfer report backs this figure: nothing here shows "
            "that it holds for real people. Make one with `reid transfer`, and give it as --transfer."
        ]
    weights = sweep.model_fingerprint.partition(" ")[0]
    is_an_arm = any(arm.model_fingerprint.partition(" ")[0] == weights for arm in transfer.arms)
    origin = f"The people of {sweep.data} are synthetic. See what the transfer report found on {transfer.real_data}."
    return [origin if is_an_arm else f"{origin} It tested other models than this one."]
