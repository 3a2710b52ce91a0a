"""What attributes, groups, axes and limits are called on the page."""

import math

from airsim_capture import LOWER_COLORS, UPPER_COLORS
from reid.results.range import Limit

ATTRIBUTE_LABELS = {
    "gender": "Gender",
    "hair": "Hair length",
    "up": "Sleeve length",
    "down": "Lower length",
    "clothes": "Trousers or dress",
    "hat": "Hat",
    "backpack": "Backpack",
    "bag": "Bag",
    "handbag": "Handbag",
    **{f"up{color}": f"Upper {color}" for color in UPPER_COLORS},
    **{f"down{color}": f"Lower {color}" for color in LOWER_COLORS},
}
GROUP_LABELS = {"upper_color": "Upper colour", "lower_color": "Lower colour", "other": "Other attributes"}
AXIS_LABELS = {"azimuth_deg": "Angle", "elevation_deg": "Elevation", "altitude_m": "Altitude"}
SWEEP_LABELS = {"distance_m": "distance", "area": "query area"}
CAUSE_LABELS = {
    "query": "the query's",
    "gallery": "the removed crop's",
    "both": "both",
    "neither": "neither",
    "unlabelled": "no label",
}
ARM_LABELS = {
    "backbone": "Untrained backbone",
    "synthetic": "Synthetic only",
    "real": "Real only",
    "real-10": "10% of the real labels only",
    "synthetic+10": "Synthetic, then 10% of the real labels",
    "synthetic+100": "Synthetic, then all real labels",
}
AGREEMENT_LABELS = {
    "predicts": "The simulator predicts",
    "optimistic": "The simulator flatters",
    "pessimistic": "The simulator understates",
    "cannot_tell": "Cannot tell",
}


def pitch_text(pitch_deg: float | None) -> str:
    return "unknown" if pitch_deg is None else f"{pitch_deg:g}°"


def limit_text(limit: Limit) -> str:
    """Rounded to the safe side."""
    if (point := limit.point) is None:
        return "not met"
    if not (metres := point.altitude_m or point.distance_m):
        return f"{math.ceil(point.pixel_height)} px{' or less' if limit.outcome == 'at_least' else ''}"
    text = f"{math.floor(10 * metres) / 10:.1f} m{'' if point.altitude_m else ' away'}"
    return f"at least {text}" if limit.outcome == "at_least" else text
