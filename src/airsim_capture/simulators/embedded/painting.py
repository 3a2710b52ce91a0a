"""A canvas for procedural textures, addressed in metres."""

import cv2
import numpy as np

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.simulators.embedded.arrays import Floats, Numbers

Span = tuple[float, float]
EVERYWHERE: Span = (-np.inf, np.inf)


def noise(generator: np.random.Generator, side: int, across: int, down: int) -> Floats:
    """Smooth noise (side, side) of about unit strength that repeats, with this many bumps each way."""
    across, down = min(across, side), min(down, side)
    coarse = cv2.copyMakeBorder(generator.standard_normal((down, across), np.float32), 2, 2, 2, 2, cv2.BORDER_WRAP)
    wide, tall = round(2 * side / across), round(2 * side / down)
    fine = cv2.resize(coarse, (side + 2 * wide, side + 2 * tall), interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine[tall:-tall, wide:-wide], np.float32)


class Canvas:
    """`x` (1, S) runs across from the middle, and `z` (S, 1) down from the top. Colour and shade are kept apart."""

    def __init__(self, side: int, width_m: float, heights_m: Span, colour: Floats) -> None:
        self.side, self.width_m = side, width_m
        self.bottom_m, self.top_m = heights_m
        middles = (np.arange(side, dtype=np.float32) + 0.5) / side
        self.x = (middles[None] - 0.5) * np.float32(width_m)
        self.z = np.float32(self.top_m) - middles[:, None] * np.float32(self.top_m - self.bottom_m)
        self.colour = self._plain(colour)
        self.shade = np.ones((side, side), np.float32)

    def _plain(self, colour: Floats) -> Floats:
        return np.asarray(colour, np.float32).reshape(1, 1, 3).repeat(self.side, axis=1).repeat(self.side, axis=0)

    def v(self, heights: Floats) -> Floats:
        return (self.top_m - heights) / (self.top_m - self.bottom_m)

    def box(self, across: Span = EVERYWHERE, heights: Span = EVERYWHERE, mirrored: bool = False) -> Floats:
        """A rectangle's coverage (S, S). Mirrored, it appears on both sides of the middle."""
        columns = _coverage(np.abs(self.x) if mirrored else self.x, across, self.width_m / self.side)
        return columns * _coverage(self.z, heights, (self.top_m - self.bottom_m) / self.side)

    def oval(self, x: float, z: float, half_width: float, half_height: float, edge: float = 0.3) -> Floats:
        """Coverage (S, S) of an ellipse and its mirror image, whose edge fades over a share of its radius."""
        distance = np.sqrt(((np.abs(self.x) - x) / half_width) ** 2 + ((self.z - z) / half_height) ** 2)
        return np.asarray(((1 - distance) / edge + 0.5).clip(0, 1))

    def paint(self, coverage: Numbers, colour: Floats) -> None:
        cover = np.empty_like(self.shade)
        cover[:] = coverage
        self.colour = np.asarray(cv2.blendLinear(self._plain(colour), self.colour, cover, 1 - cover), np.float32)

    def paste(self, sheet: Pixels, middle: tuple[float, float], size_m: tuple[float, float]) -> None:
        """Lay on an RGBA picture whose colours are already multiplied by their opacity. It may cross the back seam."""
        width = max(round(size_m[0] / self.width_m * self.side), 2)
        height = max(round(size_m[1] / (self.top_m - self.bottom_m) * self.side), 2)
        left = round((middle[0] / self.width_m + 0.5) * self.side - width / 2)
        top = round(float(self.v(np.array(middle[1]))) * self.side - height / 2)
        where = np.ix_((top + np.arange(height)) % self.side, (left + np.arange(width)) % self.side)
        ink = cv2.resize(sheet, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
        self.colour[where] = self.colour[where] * (1 - ink[..., 3:]) + ink[..., :3]

    def darken(self, amount: Numbers) -> None:
        self.shade *= 1 - amount

    def picture(self, sheen: float = 0.0) -> Floats:
        """RGB (S, S, 3). `sheen` lets highlights show even on black."""
        shade = cv2.cvtColor(self.shade, cv2.COLOR_GRAY2RGB)
        return np.asarray(np.maximum((self.colour + sheen) * shade - sheen, 0.01))


def _coverage(centres: Floats, span: Span, texel: float) -> Floats:
    inside = np.minimum(centres + texel / 2, span[1]) - np.maximum(centres - texel / 2, span[0])
    return np.asarray(np.maximum(inside, 0) / texel, np.float32)
