"""What is printed on clothes and bags: made-up words, numbers, emblems, drawings and pictures."""

from collections.abc import Callable

import cv2
import numpy as np

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.painting import Canvas, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import bright_colour, trim_colour

_SIDE = 64
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)
Ink = tuple[int, ...]
"""Red, green, blue and opacity."""


def print_on(
    canvas: Canvas, middle: tuple[float, float], size_m: tuple[float, float], cloth: Floats, dice: Dice
) -> None:
    """A print `size_m` wide and tall, with its middle at (x, z)."""
    colours = [trim_colour(cloth, dice), trim_colour(cloth, dice), bright_colour(dice), bright_colour(dice)]
    inks = [(*(colour.clip(0, 1) * 255).astype(int).tolist(), 255) for colour in colours]
    sheet = np.zeros((_SIDE, _SIDE, 4), np.uint8)
    motif: Callable[[Pixels, list[Ink], Dice], None]
    motif = dice.weighted({_lettering: 5, _number: 1, _emblem: 3, _drawing: 4, _picture: 2.5})
    if motif is not _lettering and size_m[1] > 0.12 and dice.chance(0.45):
        caption, rest = dice.one_of(((sheet[:14], sheet[16:]), (sheet[50:], sheet[:48])))
        _write(caption, _word(dice, 5, 11), inks[0], dice)
        motif(rest, inks, dice)
    else:
        motif(sheet, inks, dice)
    canvas.paste(sheet, middle, size_m)


def _word(dice: Dice, fewest: int, most: int) -> str:
    letters = range(int(dice.between(fewest, most + 1)))
    return "".join(dice.one_of("AEIOU" if place % 2 else "BCDFGHKLMNPRSTVWXZ") for place in letters)


def _write(area: Pixels, text: str, ink: Ink, dice: Dice) -> None:
    """The text is stretched to fill the area."""
    page = np.zeros((48, 32 * len(text) + 16), np.uint8)
    cv2.putText(page, text, (6, 34), dice.one_of(_FONTS), 1, 255, 2)
    page = np.asarray(cv2.dilate(page, np.ones((dice.one_of((1, 2, 3)),) * 2, np.uint8)), np.uint8)
    left, top, width, height = cv2.boundingRect(page)
    cover = cv2.resize(page[top : top + height, left : left + width], area.shape[1::-1], interpolation=cv2.INTER_AREA)
    np.maximum(area, (cover[..., None] * np.array(ink, np.uint16) // 255).astype(np.uint8), out=area)


def _lettering(sheet: Pixels, inks: list[Ink], dice: Dice) -> None:
    top, colourful = 0, dice.chance(0.35)
    while top < len(sheet) - 8 and (top == 0 or dice.chance(0.8)):
        tall, indent = min(dice.one_of((8, 12, 16, 24, 36)), len(sheet) - top), dice.one_of((0, 0, 4, 12))
        word = _word(dice, 2, 4) if tall > 20 else _word(dice, 4, 9)
        _write(
            sheet[top : top + tall, indent : _SIDE - indent], word, dice.one_of(inks) if colourful else inks[0], dice
        )
        top += tall + 4


def _number(sheet: Pixels, inks: list[Ink], dice: Dice) -> None:
    digits = str(int(100 ** dice.between(0, 1)))
    indent = 16 if len(digits) == 1 else 6
    _write(sheet[:, indent:-indent], digits, inks[0], dice)


def _emblem(sheet: Pixels, inks: list[Ink], dice: Dice) -> None:
    tall = len(sheet)
    if dice.chance(0.45):
        cv2.ellipse(sheet, (32, tall // 2), (27, tall // 2 - 5), 0, 0, 360, dice.one_of(inks), dice.one_of((-1, 4, 8)))
        _write(sheet[tall // 3 : -tall // 3, 16:48], _word(dice, 1, 3), inks[1], dice)
        return
    half = dice.generator.integers(0, (30, tall), (5, 2))
    half = half[np.argsort(half[:, 1])]
    outline = np.concatenate([half, half[::-1] * (-1, 1) + (63, 0)])
    cv2.fillPoly(sheet, [outline.astype(np.int32)], inks[0])
    if dice.chance(0.5):
        cv2.fillPoly(sheet, [(outline // 2 + (16, tall // 4)).astype(np.int32)], inks[2])


def _drawing(sheet: Pixels, inks: list[Ink], dice: Dice) -> None:
    """Shapes heaped round the middle, the smaller on the larger, as in a cartoon."""
    size, inks = np.array(sheet.shape[1::-1]), inks[: dice.one_of((1, 2, 4, 4))]
    for reach in np.geomspace(0.34, 0.08, int(dice.between(5, 16))).tolist():
        middle, ink = size * (0.5 + (0.5 - reach) * dice.generator.uniform(-1, 1, 2)), dice.one_of(inks)
        corners = (middle + size * reach * dice.generator.uniform(-1.2, 1.2, (5, 2))).astype(np.int32)
        shape = dice.between(0, 3)
        if shape < 1:
            cv2.polylines(sheet, [corners], False, ink, 2)
        elif shape < 2:
            cv2.fillPoly(sheet, [corners], ink)
        else:
            cv2.circle(sheet, middle.astype(int).tolist(), int(reach * size[1]), ink, dice.one_of((-1, -1, 2)))


def _picture(sheet: Pixels, inks: list[Ink], dice: Dice) -> None:
    """Soft patches of colour in a frame, as a photograph looks from afar."""
    tall = len(sheet)
    patches = np.array([inks[0], *inks[2:], (30, 30, 34, 255), (205, 200, 195, 255)], np.uint8)
    patches = patches[dice.generator.integers(dice.one_of((0, 0, 3)), 5, (5, 4))]
    sheet[:] = cv2.resize(patches, (_SIDE, tall), interpolation=cv2.INTER_CUBIC)
    if dice.chance(0.45):
        reach = np.hypot(np.linspace(-1, 1, _SIDE), np.linspace(-1, 1, tall)[:, None])
        sheet[reach + 0.2 * noise(dice.generator, _SIDE, 8, 8)[:tall] > 0.85] = 0
