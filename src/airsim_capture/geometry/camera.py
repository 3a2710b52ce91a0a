"""The pinhole camera. Pixels are square, and (0, 0) is the top-left corner of the first one."""

import math
from dataclasses import dataclass

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.poses import Pose

NEAR_M = 0.05


@dataclass(frozen=True, slots=True)
class Lens:
    width: int = 1920
    height: int = 1080
    hfov_deg: float = 90.0

    @classmethod
    def from_diagonal(cls, width: int, height: int, dfov_deg: float) -> "Lens":
        half_width = math.tan(math.radians(dfov_deg) / 2) * width / math.hypot(width, height)
        return cls(width, height, math.degrees(2 * math.atan(half_width)))

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.hfov_deg) / 2)

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def intrinsics(self) -> Floats:
        """(3, 3)."""
        focal = self.focal_px
        return np.array([[focal, 0.0, self.width / 2], [0.0, focal, self.height / 2], [0.0, 0.0, 1.0]])


@dataclass(frozen=True, slots=True, eq=False)
class Camera:
    lens: Lens
    pose: Pose

    def project(self, points_m: Floats) -> Floats:
        """World points (N, 3) as pixels (N, 2). Depths are held to `NEAR_M` or more."""
        local = (points_m - self.pose.position_m) @ self.pose.rotation
        scale = self.lens.focal_px / np.maximum(local[:, 2:], NEAR_M)
        return np.asarray(local[:, :2] * scale + (self.lens.width / 2, self.lens.height / 2))

    def box_around(self, points_m: Floats) -> Box:
        """The box of world points (N, 3). It may reach past the frame, and is empty if all are behind the camera."""
        if ((points_m - self.pose.position_m) @ self.pose.rotation[:, 2]).max() < NEAR_M:
            return Box(0, 0, 0, 0)
        across, down = self.project(points_m).T.tolist()
        return Box.covering(min(across), min(down), max(across), max(down))
