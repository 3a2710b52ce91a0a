"""Cloth and its pattern. The labelled colour always covers most of it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from airsim_capture.people.pictures import CLOTH_SIDE, cloth_of
from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.painting import Canvas, Span, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import bright_colour, trim_colour

PLAIN = ("plain", "heather", "denim")


@dataclass(frozen=True, eq=False)
class Fabric:
    colour: Floats
    trim: Floats
    accent: Floats
    pattern: str
    period_m: float
    share: float
    """How much of each period the trim colour takes."""
    picture: str | None = None

    @classmethod
    def choose(cls, colour: Floats, patterns: dict[str, float], dice: Dice, patterned: bool = True) -> "Fabric":
        trim, accent = trim_colour(colour, dice), bright_colour(dice)
        trim = trim + (colour - trim) * dice.one_of((0.0, 0.0, 0.2, 0.5))
        accent = accent + (dice.one_of((colour, trim)) - accent) * dice.between(0, 0.8)
        pattern, period_m, share = dice.weighted(patterns), 0.026 * 4 ** dice.between(0, 1), dice.between(0.14, 0.4)
        return cls(colour, trim, accent, pattern if patterned or pattern in PLAIN else "plain", period_m, share)

    def from_picture(self, path: str | None) -> "Fabric":
        if path is None:
            return self
        colour = np.median(cloth_of(path)[::4, ::4], axis=(0, 1)).astype(np.float32) / 255
        return replace(self, colour=colour, pattern="picture", picture=path)

    def cut(self, side: int, width_m: float, heights_m: Span, dice: Dice) -> Canvas:
        canvas = Canvas(side, width_m, heights_m, self.colour)
        if self.picture:
            canvas.colour = _wrapped(self.picture, side, width_m)
        elif self.pattern in ("blotches", "flowers", "camouflage", "speckles"):
            self._scatter(canvas, dice)
        elif self.pattern not in PLAIN:
            self._weave(canvas)
        if self.pattern in ("heather", "denim"):
            canvas.darken(0.035 * noise(dice.generator, side, side // 2, side // (4 if self.pattern == "denim" else 2)))
        return canvas

    def _weave(self, canvas: Canvas) -> None:
        repeats, tall_m = max(round(canvas.width_m / self.period_m), 1), canvas.top_m - canvas.bottom_m

        def rows(share: float, offset: float = 0.0, period_m: float = self.period_m) -> Floats:
            return _stripes(canvas.z / period_m + offset, share, tall_m / canvas.side / period_m)

        def columns(share: float, offset: float = 0.0) -> Floats:
            return _stripes(canvas.x * repeats / canvas.width_m + offset, share, repeats / canvas.side)

        if self.pattern == "stripes":
            canvas.paint(rows(self.share), self.trim)
        elif self.pattern == "bands":
            canvas.paint(rows(0.6 * self.share, 0, 2.2 * self.period_m), self.trim)
            canvas.paint(rows(0.14, 4 * self.share, 2.2 * self.period_m), self.accent)
        elif self.pattern == "pinstripes":
            canvas.paint(0.7 * columns(self.share), self.trim)
        elif self.pattern in ("checks", "plaid"):
            canvas.paint(0.42 * (rows(0.8 * self.share) + columns(0.8 * self.share)), self.trim)
            canvas.darken(0.08 * (rows(self.share, 0.25) + columns(self.share, 0.25)))
            if self.pattern == "plaid":
                canvas.paint(0.4 * (rows(0.12, 0.5) + columns(0.12, 0.5)), self.accent)
        elif self.pattern == "dots":
            canvas.paint(sum(rows(self.share, half) * columns(self.share, half) for half in (0, 0.5)), self.trim)
        elif self.pattern == "fade":
            canvas.paint(0.8 * ramp(canvas.v(canvas.z), 0.55, 1.1), self.trim)

    def _scatter(self, canvas: Canvas, dice: Dice) -> None:
        size_m = {"speckles": 0.02, "camouflage": 0.06}.get(self.pattern, 0.7 * self.period_m)
        bumps = max(round(canvas.width_m / size_m), 2), max(round((canvas.top_m - canvas.bottom_m) / size_m), 2)
        blobs = noise(dice.generator, canvas.side, *bumps)
        if self.pattern == "camouflage":
            canvas.darken(0.4 * ramp(blobs, 0.4, 0.6) - 0.25 * ramp(blobs, -0.5, -0.7))
            return
        canvas.paint(ramp(blobs, 0.65, 0.95), self.trim)
        if self.pattern == "flowers":
            canvas.paint(ramp(np.abs(blobs), 1.1, 1.4), self.accent)
        else:
            canvas.darken(0.25 * ramp(blobs, -0.8, -1.1))


def _stripes(turns: Floats, share: float, texel: float) -> Floats:
    return np.asarray(((share / 2 - np.abs(turns % 1 - 0.5)) / texel + 0.5).clip(0, 1))


def _wrapped(path: str, side: int, width_m: float) -> Floats:
    """The picture on the front, and again on the back. A sleeve or a leg gets a strip of it."""
    cloth = cloth_of(path)[:, : round(CLOTH_SIDE * min(width_m, 1))]
    all_round = np.roll(np.hstack([cloth, cloth]), cloth.shape[1] // 2, axis=1)
    return np.asarray(cv2.resize(all_round, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255))
