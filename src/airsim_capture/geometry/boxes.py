"""Boxes of whole pixels. The right and bottom edges are exclusive."""

import math
from typing import NamedTuple

import cv2

from airsim_capture.foundation.arrays import Pixels

WINDOW_MARGIN = 0.1
WINDOW_MARGIN_PX = 2
"""What a stored crop has around the projected bounds: a share of each side, and these pixels on top."""

MODEL_MARGIN = 0.05
"""What models and folder exports get around a person's box, as a share of each side."""


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @classmethod
    def of_mask(cls, mask: Pixels) -> "Box":
        """The tight box of the pixels that are not 0; empty if there are none."""
        left, top, width, height = cv2.boundingRect(mask)
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, share: float, pixels: int = 0) -> "Box":
        """Wider on both sides by `share` of its width plus `pixels`, and taller likewise."""
        across, down = round(self.width * share) + pixels, round(self.height * share) + pixels
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def shifted(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def clipped(self, limits: "Box") -> "Box":
        left, top = max(self.left, limits.left), max(self.top, limits.top)
        return Box(left, top, max(min(self.right, limits.right), left), max(min(self.bottom, limits.bottom), top))

    def united(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def slices(self, window: "Box") -> tuple[slice, slice]:
        """The rows and columns of this box in an array that covers `window`."""
        left, top, right, bottom = self.clipped(window).shifted(-window.left, -window.top)
        return slice(top, bottom), slice(left, right)
