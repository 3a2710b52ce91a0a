"""Cloth: its pattern, its creases and what is printed on it. The labelled colour always covers most of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Numbers, ramp
from airsim_capture.simulators.embedded.painting import Canvas, Span, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import trim_colour


@dataclass(frozen=True, eq=False)
class Fabric:
    colour: Floats
    trim: Floats
    pattern: str
    period_m: float
    share: float
    """How much of each period the trim colour takes."""

    @classmethod
    def choose(cls, colour: Floats, patterns: dict[str, float], dice: Dice) -> "Fabric":
        trim = trim_colour(colour, dice)
        trim = trim + (colour - trim) * dice.one_of((0.0, 0.1, 0.3, 0.55))
        return cls(colour, trim, dice.weighted(patterns), 0.028 * 3.5 ** dice.between(0, 1), dice.between(0.14, 0.36))

    def cut(self, side: int, width_m: float, heights_m: Span, dice: Dice) -> Canvas:
        canvas = Canvas(side, width_m, heights_m, self.colour)
        repeats = max(round(width_m / self.period_m), 1)
        rows = _stripes(canvas.z / self.period_m, self.share, (heights_m[1] - heights_m[0]) / side / self.period_m)
        columns = _stripes(canvas.x * repeats / width_m, self.share, repeats / side)
        if self.pattern == "stripes":
            canvas.paint(rows, self.trim)
        elif self.pattern == "pinstripes":
            canvas.paint(0.7 * columns, self.trim)
        elif self.pattern == "checks":
            canvas.paint(0.42 * (rows + columns), self.trim)
            canvas.darken(0.12 * (np.roll(rows, 2, axis=0) + np.roll(columns, 2, axis=1)))
        elif self.pattern == "dots":
            canvas.paint(rows * columns, self.trim)
        elif self.pattern == "blotches":
            bumps = max(round((heights_m[1] - heights_m[0]) / self.period_m), 1)
            blobs = noise(dice.generator, side, repeats * 3 // 2, bumps * 3 // 2)
            canvas.paint(ramp(blobs, 0.7, 1.0), self.trim)
            canvas.darken(0.25 * ramp(blobs, -0.8, -1.1))
        grain = 0.05 if self.pattern in ("heather", "denim") else 0.012
        canvas.darken(grain * noise(dice.generator, side, side // 2, side // (4 if self.pattern == "denim" else 2)))
        return canvas


def _stripes(turns: Floats, share: float, texel: float) -> Floats:
    return np.asarray(((share / 2 - np.abs(turns % 1 - 0.5)) / texel + 0.5).clip(0, 1))


def crease(canvas: Canvas, dice: Dice, lengthwise: Numbers, crosswise: Numbers) -> None:
    """Paint folds that hang down the cloth and wrinkles that run across it, each as strong as given."""
    side, generator = canvas.side, dice.generator
    across, down = canvas.width_m, canvas.top_m - canvas.bottom_m
    rows, columns = np.indices((side, side), np.float32)
    drift = noise(generator, side, 4, round(down / 0.3) + 1)
    for axis, strength, bumps, lean in (
        (0, lengthwise, (round(across / 0.045), round(down / 0.3) + 1), (0.035 * side / across, 0)),
        (1, crosswise, (round(across / 0.16) + 1, round(down / 0.03)), (0, 0.04 * side / down)),
    ):
        bent = cv2.remap(
            noise(generator, side, *bumps),
            columns + lean[0] * drift,
            rows + lean[1] * drift,
            cv2.INTER_LINEAR,
            None,
            cv2.BORDER_WRAP,
        )
        # A fold is a sharp dark valley beside a soft bright ridge, and folds come in patches.
        fold = (bent * (0.5 + 0.5 * np.abs(bent))).clip(-1.1, 2.4)
        canvas.darken(strength * fold * (1.1 + 0.5 * np.roll(drift, side // 3, axis=axis)).clip(0.3, 1.8))


def print_on(
    canvas: Canvas, middle: tuple[float, float], size_m: tuple[float, float], cloth: Floats, dice: Dice
) -> None:
    """Lettering, a picture or an emblem, `size_m` wide and tall, with its middle at (x, z)."""
    width = max(round(size_m[0] / canvas.width_m * canvas.side), 2)
    height = max(round(size_m[1] / (canvas.top_m - canvas.bottom_m) * canvas.side), 2)
    left = round((middle[0] / canvas.width_m + 0.5) * canvas.side - width / 2)
    top = round(float(canvas.v(np.array(middle[1]))) * canvas.side - height / 2)
    for ink in dice.weighted({_lettering: 5, _picture: 3, _emblem: 3})(dice):
        coverage = np.zeros_like(canvas.shade)
        coverage[:height, :width] = cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA) / 255
        canvas.paint(np.roll(coverage, (top, left), axis=(0, 1)), trim_colour(cloth, dice))


def _lettering(dice: Dice) -> list[np.typing.NDArray[np.uint8]]:
    """Blocky made-up letters, drawn from strokes so that they do not depend on any font."""
    ink = np.zeros((64, 64), np.uint8)
    lines = dice.one_of((1, 2, 2, 3, 4))
    tall = min(60 // lines, dice.one_of((22, 30, 56)))
    for line in range(lines):
        count = dice.one_of((2, 2, 3) if tall > 40 else (4, 5, 6, 7))
        wide = int(62 * dice.between(0.75, 1)) // count
        for letter in range(count):
            corners = dice.generator.integers(0, (2, 3), (6, 2)) * (wide * 0.55, tall * 0.32)
            origin = 33 - wide * count / 2 + letter * wide, 3 + line * tall
            cv2.polylines(ink, [(corners + origin).astype(np.int32)], False, 255, max(wide // 5, 2))
    return [ink]


def _picture(dice: Dice) -> list[np.typing.NDArray[np.uint8]]:
    reach = np.abs(np.linspace(-1, 1, 64))
    framed = dice.chance(0.45)
    outline = np.ones((64, 64)) if framed else 1.6 - 2 * np.hypot(reach, reach[:, None])
    layers = [outline + (0 if framed else 0.4) * noise(dice.generator, 64, 6, 6) > 0]
    layers += [layers[0] & (noise(dice.generator, 64, bumps, bumps) > 0.3) for bumps in (4, 8)]
    return [layer.astype(np.uint8) * np.uint8(255) for layer in layers]


def _emblem(dice: Dice) -> list[np.typing.NDArray[np.uint8]]:
    ink = np.zeros((64, 64), np.uint8)
    if dice.chance(0.5):
        cv2.circle(ink, (32, 32), 26, 255, dice.one_of((-1, 5, 9)))
    else:
        half = dice.generator.integers(0, (30, 64), (4, 2))
        half = half[np.argsort(half[:, 1])]
        cv2.fillPoly(ink, [np.concatenate([half, half[::-1] * (-1, 1) + (63, 0)]).astype(np.int32)], 255)
    return [ink, _lettering(dice)[0] & ink]
