"""The shades that each colour label stands for, and the colours of skin, hair and everything unlabelled."""

import colorsys
from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.painting import Span
from airsim_capture.simulators.embedded.wardrobe.choices import Dice


class _Shades(NamedTuple):
    odds_above: float
    odds_below: float
    """People wear duller colours on their legs."""
    hue_deg: Span
    saturation: Span
    value: Span


_SHADES = {
    "black": (_Shades(3, 3, (200, 280), (0, 0.14), (0.08, 0.17)), _Shades(1, 1, (215, 235), (0.2, 0.45), (0.11, 0.19))),
    "white": (
        _Shades(5, 3, (0, 360), (0, 0.025), (0.91, 0.99)),
        _Shades(1.5, 3, (35, 55), (0.04, 0.11), (0.9, 0.98)),  # cream
        _Shades(1.5, 1, (200, 240), (0.03, 0.08), (0.91, 0.99)),
    ),
    "gray": (
        _Shades(4, 3, (0, 360), (0, 0.04), (0.3, 0.7)),
        _Shades(2, 3, (195, 235), (0.05, 0.13), (0.29, 0.66)),
        _Shades(1, 2, (25, 110), (0.04, 0.14), (0.3, 0.66)),
    ),
    "red": (
        _Shades(4, 1, (349, 364), (0.72, 0.92), (0.6, 0.9)),
        _Shades(3, 3, (342, 358), (0.55, 0.78), (0.33, 0.58)),  # wine
        _Shades(1.5, 1, (358, 370), (0.6, 0.8), (0.82, 0.95)),  # coral
    ),
    "purple": (
        _Shades(3, 3, (262, 302), (0.45, 0.76), (0.32, 0.68)),
        _Shades(1.3, 1, (256, 295), (0.2, 0.38), (0.58, 0.86)),  # lilac
    ),
    "yellow": (_Shades(3, 1, (44, 56), (0.66, 0.94), (0.8, 0.96)), _Shades(2, 3, (45, 59), (0.27, 0.55), (0.8, 0.95))),
    "blue": (
        _Shades(2, 1, (210, 228), (0.55, 0.82), (0.48, 0.8)),
        _Shades(2, 5, (214, 232), (0.36, 0.62), (0.26, 0.42)),  # navy
        _Shades(3, 1, (200, 222), (0.2, 0.42), (0.7, 0.92)),  # sky
        _Shades(2, 0.6, (192, 206), (0.5, 0.82), (0.55, 0.86)),  # azure
        _Shades(1, 2, (195, 222), (0.24, 0.5), (0.32, 0.62)),  # slate
    ),
    "green": (
        _Shades(3, 0.6, (122, 156), (0.55, 0.88), (0.42, 0.74)),
        _Shades(1.5, 4, (78, 110), (0.22, 0.48), (0.28, 0.52)),  # olive
        _Shades(2, 1, (115, 168), (0.19, 0.38), (0.66, 0.88)),  # mint
        _Shades(2, 2, (158, 170), (0.42, 0.8), (0.34, 0.7)),  # teal
        _Shades(1, 0.3, (80, 104), (0.42, 0.72), (0.62, 0.85)),  # lime
        _Shades(1, 1.5, (130, 165), (0.35, 0.6), (0.24, 0.38)),
    ),
    "pink": (
        _Shades(3, 3, (335, 359), (0.19, 0.4), (0.72, 0.95)),
        _Shades(2, 1.5, (330, 350), (0.42, 0.56), (0.8, 0.95)),
    ),
    "brown": (
        _Shades(1, 3, (26, 42), (0.22, 0.42), (0.48, 0.7)),  # khaki
        _Shades(1, 1.5, (18, 36), (0.28, 0.55), (0.27, 0.5)),
        _Shades(0.5, 0.5, (24, 36), (0.45, 0.62), (0.5, 0.68)),  # tan
    ),
    "orange": (
        _Shades(2, 1, (15, 30), (0.68, 0.88), (0.84, 0.97)),
        _Shades(1, 0.3, (17, 28), (0.52, 0.66), (0.86, 0.96)),
    ),
    "denim": (
        _Shades(2, 3, (208, 226), (0.3, 0.55), (0.26, 0.45)),
        _Shades(2, 2, (203, 218), (0.24, 0.45), (0.45, 0.72)),
    ),
}
_UNLABELLED = {"upper": ("pink", "pink", "orange", "brown"), "lower": ("red", "orange")}
_TRIMS = {
    "black": 5,
    "white": 5,
    "gray": 3,
    "blue": 2,
    "red": 2,
    "yellow": 0.8,
    "green": 0.7,
    "orange": 0.5,
    "pink": 0.5,
}
_BAGS = {"black": 9, "gray": 2, "brown": 3, "denim": 2, "blue": 1.5, "red": 1.5, "white": 1.2, "pink": 1, "green": 0.8,
         "purple": 0.6, "yellow": 0.5, "orange": 0.5}  # fmt: skip
_SKIN = np.array([(220, 184, 164), (204, 163, 140), (186, 144, 119), (166, 123, 96), (128, 90, 68), (88, 60, 46)]) / 255
_HAIR = {0x171515: 20, 0x221A17: 9, 0x38271D: 4, 0x553A26: 2, 0x7C5A36: 0.9, 0xB08F5C: 0.7, 0x7A3C22: 0.4}


def rgb(code: int) -> Floats:
    return np.array([code >> 16, code >> 8 & 255, code & 255], np.float32) / 255


def shade_of(name: str, dice: Dice, half: str = "upper") -> Floats:
    shades = dice.weighted({each: each.odds_above if half == "upper" else each.odds_below for each in _SHADES[name]})
    hue_deg, saturation, value = (dice.between(*span) for span in (shades.hue_deg, shades.saturation, shades.value))
    return np.array(colorsys.hsv_to_rgb(hue_deg / 360 % 1, saturation, value), np.float32)


def garment_colour(label: str, half: str, dice: Dice) -> Floats:
    """`other` is a colour that this half of the body has no label for."""
    unlabelled = dice.one_of(_UNLABELLED[half])
    return shade_of(unlabelled if label == "other" else label, dice, half)


def bright_colour(dice: Dice) -> Floats:
    return shade_of(dice.one_of(("red", "red", "blue", "blue", "yellow", "green", "orange", "pink", "purple")), dice)


def trim_colour(against: Floats, dice: Dice) -> Floats:
    """A colour that shows on another."""
    colour = shade_of(dice.weighted(_TRIMS), dice)
    if np.abs(colour - against).max() > 0.22:
        return colour
    return rgb(0x26262C if against.mean() > 0.5 else 0xE0E0DE)


def accessory_colour(dice: Dice) -> Floats:
    return shade_of(dice.weighted(_BAGS), dice)


def skin_colour(darkness: float, dice: Dice) -> Floats:
    tone = [np.interp(darkness, np.linspace(0, 1, len(_SKIN)), channel) for channel in _SKIN.T]
    return np.asarray(tone * (1 + 0.012 * dice.normal(3)), np.float32)


def hair_colour(darkness: float, age: float, dice: Dice) -> Floats:
    colour = rgb(dice.weighted(_HAIR)) * dice.between(0.9, 1.2) * (1 - 0.5 * max(darkness - 0.5, 0))
    return np.asarray(colour + (0.62 - colour) * max(age - 0.82, 0) * 5)
