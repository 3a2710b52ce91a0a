"""What attributes, groups and axes are called on the page."""

from airsim_capture import LOWER_COLORS, UPPER_COLORS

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
