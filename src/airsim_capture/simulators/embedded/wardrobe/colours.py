"""The shades that each colour label stands for, and the colours of skin, hair and everything unlabelled."""

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.wardrobe.choices import Dice

SHADES = {
    "black": (0x1B1B1E, 0x222226, 0x29292C, 0x1E2027, 0x171719),
    "white": (0xECECEA, 0xE4E2DB, 0xE0E3E9, 0xE8E8EA, 0xDEDCD6),
    "red": (0xB02228, 0x982029, 0xC43832, 0x80202A, 0xBC2E40),
    "purple": (0x683E8C, 0x8A68AC, 0x56346C, 0xA48AC4, 0x7E3A82),
    "yellow": (0xF0C830, 0xF2DA6C, 0xE4B62C, 0xF2D448, 0xF0DC88),
    "gray": (0x808082, 0x9C9C9F, 0x5E6064, 0xA9AAAD, 0x6C6D70, 0x8B8F95),
    "blue": (0x2C4C94, 0x4876B8, 0x86AAD4, 0x2A3C6C, 0x308CC0, 0x5C80AC),
    "green": (0x307848, 0x54683E, 0x70AE7C, 0x2C8C70, 0x8AB458, 0x2E5840, 0x94C8AA),
    "pink": (0xE29AAE, 0xE8B4C0, 0xD86890, 0xDC8498),
    "brown": (0x6E4E34, 0x927652, 0xA88E68, 0x58402E, 0x826444),
    "orange": (0xDC7430, 0xE48E50, 0xC8602C),
    "denim": (0x3A5478, 0x2C3E60, 0x54749C, 0x7492B4, 0x30486E, 0x446490),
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
_SKIN = np.array([(226, 190, 168), (212, 171, 144), (196, 153, 123), (176, 130, 98), (132, 92, 66), (88, 60, 46)]) / 255
_HAIR = {0x171515: 10, 0x221A17: 6, 0x38271D: 4, 0x553A26: 2.5, 0x7C5A36: 1.2, 0xB08F5C: 1, 0x7A3C22: 0.5}


def rgb(code: int) -> Floats:
    return np.array([code >> 16, code >> 8 & 255, code & 255], np.float32) / 255


def shade_of(name: str, dice: Dice) -> Floats:
    colour = rgb(dice.one_of(SHADES[name]))
    spread = 0.008 if name in ("black", "white", "gray") else 0.018
    faded = colour + (colour.mean() - colour) * dice.between(0.04, 0.26)
    return np.asarray(
        faded
        * dice.between(0.96 if name in ("white", "yellow") else 0.86, 1.02)
        * (1 + spread * dice.normal(3).clip(-2, 2))
    )


def garment_colour(label: str, half: str, dice: Dice) -> Floats:
    """`other` is a colour that this half of the body has no label for."""
    unlabelled = dice.one_of(_UNLABELLED[half])
    return shade_of(unlabelled if label == "other" else label, dice)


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
