"""Where a camera is, in the world and as seen from a person."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.geometry.axes import Point, direction, heading_of

OVERHEAD_DEG = 89.9


@dataclass(frozen=True, slots=True, eq=False)
class Pose:
    position_m: Floats
    """(3,) in the world."""
    rotation: Floats
    """(3, 3) camera to world: its columns are the camera's right, down and forward."""

    @classmethod
    def looking(cls, position_m: Point, heading_deg: float, pitch_deg: float) -> "Pose":
        """A camera with a level horizon. A negative pitch looks down."""
        axes = direction(heading_deg + 90), direction(heading_deg, pitch_deg - 90), direction(heading_deg, pitch_deg)
        return cls(np.array(position_m, dtype=float), np.array(axes).T)

    @property
    def world_to_camera(self) -> Floats:
        """(4, 4)."""
        matrix = np.zeros((4, 4))
        matrix[:3, :3] = self.rotation.T
        matrix[:3, 3] = -self.position_m @ self.rotation
        matrix[3, 3] = 1.0
        return matrix


class View(NamedTuple):
    """A camera's place relative to a person."""

    azimuth_deg: float
    """0 looks at their front; grows clockwise seen from above. Straight overhead, it sets the roll."""
    elevation_deg: float
    """Above the middle of their height."""
    distance_m: float
    """In a straight line, to the middle of their height."""
    altitude_m: float
    """Above their feet."""


def orbit_pose(view: View, middle_m: Point, heading_deg: float) -> Pose:
    """The pose that looks from `view` at the middle of a person who faces `heading_deg`."""
    bearing_deg = heading_deg + view.azimuth_deg
    x, y, z = direction(bearing_deg, view.elevation_deg)
    reach = view.distance_m
    position = middle_m[0] + reach * x, middle_m[1] + reach * y, middle_m[2] + reach * z
    return Pose.looking(position, bearing_deg + 180, -view.elevation_deg)


def measure_view(pose: Pose, middle_m: Point, heading_deg: float, height_m: float) -> View:
    """The inverse of `orbit_pose`, for a camera that may have missed its mark."""
    x, y, z = (pose.position_m - middle_m).tolist()
    elevation_deg = math.degrees(math.atan2(z, math.hypot(x, y)))
    bearing_deg = heading_of(x, y) if elevation_deg < OVERHEAD_DEG else heading_of(*pose.rotation[:2, 1])
    # Rounding first keeps a hair below 0 from becoming 360.
    azimuth_deg = round(bearing_deg - heading_deg, 6) % 360
    return View(azimuth_deg, elevation_deg, math.hypot(x, y, z), z + height_m / 2)
