"""What is known about a crop, and the column that holds each fact."""

from enum import IntEnum, IntFlag

import numpy as np


class BoxSource(IntEnum):
    MASK = 0
    PROJECTION = 1
    JITTERED = 2


class Flag(IntFlag):
    TRUNCATED = 1
    HIDDEN = 2
    DARK = 4
    BLOWN_OUT = 8


VIEW_COLUMNS = ("azimuth_deg", "elevation_deg", "distance_m", "altitude_m")

CROP_COLUMNS = np.dtype(
    [
        *((name, "<i4") for name in ("person", "camera", "place")),
        ("shot", "<i8"),
        *((name, "<f8") for name in VIEW_COLUMNS),
        *((f"planned_{name}", "<f8") for name in VIEW_COLUMNS),
        ("window_xyxy", "<i4", (4,)),
        ("box_xyxy", "<i4", (4,)),
        ("box_source", "u1"),
        ("flags", "u1"),
        ("visible_fraction", "<f4"),
        ("intrinsics", "<f8", (3, 3)),
        ("world_to_camera", "<f8", (4, 4)),
        ("target_m", "<f8", (3,)),
    ]
)
"""The fixed-size datasets under `crops/`."""
