"""The skin that clothes leave bare, with socks, shoes and the phone. Covered skin is never built."""

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import ring_directions
from airsim_capture.simulators.embedded.bodies.skeleton import PHONE, on_left_arm, on_left_leg, on_trunk, rigid
from airsim_capture.simulators.embedded.painting import Canvas, noise
from airsim_capture.simulators.embedded.wardrobe.bottoms import LEG_ROWS, Bottom
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import rgb, shade_of, trim_colour
from airsim_capture.simulators.embedded.wardrobe.surfaces import (
    Material,
    Surface,
    pinched,
    rounded_box,
    rows_between,
    sweep,
    wrap,
)
from airsim_capture.simulators.embedded.wardrobe.tops import ARM_ROWS, Cut, shoulder_capped
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer
from airsim_capture.simulators.protocol import Part

# Rings of a shoe from the ankle down: height, heel and toe from the ankle, and half the width.
_LAST = np.array(
    [
        (0.088, -0.044, 0.05, 0.036),
        (0.07, -0.054, 0.085, 0.04),
        (0.053, -0.06, 0.14, 0.044),
        (0.04, -0.063, 0.185, 0.048),
        (0.022, -0.064, 0.198, 0.051),
        (0.0, -0.061, 0.192, 0.05),
    ]
)
_THUMB = np.array(
    [
        (0.012, -0.002, 0.015),
        (0.034, -0.01, -0.02),
        (0.045, -0.018, -0.05),
        (0.046, -0.022, -0.072),
        (0.045, -0.023, -0.078),
    ]
)
_THUMB_RADII = np.array([[0.016], [0.016], [0.011], [0.009], [0.001]])
_SHOE_COLOURS = {
    "black": 7,
    "white": 6,
    "gray": 3,
    "brown": 2,
    "denim": 1.5,
    "blue": 1.5,
    "red": 1.2,
    "pink": 0.6,
    "green": 0.5,
    "yellow": 0.3,
    "orange": 0.3,
    "purple": 0.2,
}


def bare_skin(wearer: Wearer, cut: Cut, bottom: Bottom) -> list[Surface]:
    body, dice = wearer.body, wearer.dice("skin")
    canvas = Canvas(64, 0.5, (0.0, 1.55), wearer.skin)
    canvas.darken(0.018 * noise(dice.generator, 64, 6, 16) + 0.07 * canvas.oval(0, at.KNEE, 0.09, 0.05, 1.2))
    skin = Material(canvas, Part.SKIN, 0.0)

    edge = cut.neckline(body.trunk.angles) - 0.012
    neck = body.trunk.points(
        edge + (1.51 - edge) * np.array([1, 0.6, 0.4, 0.2, 0])[:, None], np.array([[-0.005], [0], [0], [0], [-0.001]])
    )
    arm = body.arm.points(rows_between(cut.cuff_m + 0.02 if cut.cuff_m else 1.4, at.FINGERTIPS, ARM_ROWS))
    arm = np.concatenate([arm if cut.cuff_m else shoulder_capped(arm), pinched(arm[-1], rise_m=-0.004)])
    leg = body.leg.points(rows_between(bottom.hem_m + (0.1 if bottom.is_skirt else 0.02), 0.07, LEG_ROWS))
    palm = body.arm.centre(0.83)
    thumb = sweep(palm + _THUMB, np.array([1.0, 0, 0]), _THUMB_RADII, _THUMB_RADII, 5)
    hand = body.arm.centre(at.FINGERTIPS + 0.04) * [1, -wearer.gait.carrying_side, 1]
    phone = rounded_box((0.035, 0.006, 0.07), 0.9, rows=6) + hand + [0.02, 0.022 * wearer.gait.carrying_side, -0.01]
    return [
        wrap(neck, on_trunk(neck), skin),
        *wrap(arm, on_left_arm(arm), skin).pair(),
        *wrap(thumb, on_left_arm(thumb), skin).pair(),
        *wrap(leg, on_left_leg(leg), skin).pair(),
        wrap(phone, rigid(phone, PHONE), Material(Canvas(4, 0.2, (0, 1), rgb(0x18181C)), Part.SKIN)),
    ]


def shoes(wearer: Wearer, bottom: Bottom) -> list[Surface]:
    dice, leg = wearer.dice("shoes"), wearer.body.leg
    bare_legs = bottom.hem_m > 0.2
    kind = dice.weighted(
        {"trainers": 10, "leather": 2.5, "sandals": 0.4 + 3.5 * bare_legs + 2.5 * wearer.female, "boots": 0.7}
    )
    size = dice.between(0.9, 1.0) * (0.9 if wearer.female else 1) * (0.9 if kind == "sandals" else 1)
    around = ring_directions(np.linspace(-np.pi, np.pi, len(leg.angles)))
    around = np.sign(around.round(9)) * np.abs(around) ** 0.8
    heights, heel, toe, half_width = _LAST.T[..., None]
    points = np.empty((len(_LAST), len(around), 3))
    points[..., 0] = leg.centre(0.11)[0] + size * ((heel + toe) / 2 + (toe - heel) / 2 * around[:, 0])
    points[..., 1] = leg.centre(0.11)[1] + size * half_width * around[:, 1] * (1 + 0.1 * around[:, 0])
    points[..., 2] = heights
    socks = dice.chance(0.35) and kind == "trainers"
    top_m = min(dice.between(0.13, 0.2) if socks or kind == "boots" else 0.098, max(bottom.hem_m + 0.01, 0.098))
    shaft = leg.points(np.array([[top_m + 0.002], [top_m], [0.095]]), np.array([[-0.004], [0.003], [0.003]]))
    points = np.concatenate([shaft, points, pinched(points[-1])])
    canvas = _paint_shoe(kind, wearer.skin, dice)
    if socks:
        canvas.paint(canvas.box(heights=(0.088, 1)), shade_of(dice.weighted({"white": 3, "black": 2, "gray": 1}), dice))
    return wrap(points, on_left_leg(points), Material(canvas, Part.SHOES)).pair()


def _paint_shoe(kind: str, skin: Floats, dice: Dice) -> Canvas:
    colour = shade_of(
        dice.weighted(_SHOE_COLOURS if kind in ("trainers", "sandals") else {"black": 2, "brown": 1}), dice
    )
    canvas = Canvas(64, 0.4, (-0.01, 0.21), skin if kind == "sandals" else colour)
    sole = colour * 0.6
    if kind == "sandals":
        canvas.paint(
            canvas.box((-0.1, 0.1), (0.044, 0.072)) + canvas.box((0.045, 0.1), (0, 0.044), mirrored=True), colour
        )
        canvas.paint(canvas.box(heights=(0.078, 0.088)) * dice.chance(0.7), colour)
    elif kind == "trainers":
        trim = trim_colour(colour, dice)
        canvas.paint(canvas.box((0.08, 0.13), (0.035, 0.055), mirrored=True) * dice.one_of((0, 0.6, 1)), trim)
        canvas.paint(canvas.box((-0.02, 0.02), (0.052, 0.088)) * ramp(np.sin(canvas.z * 600), -0.5, 0.5) * 0.7, trim)
        sole = rgb(0xE2E0DA) if dice.chance(0.6) else trim if dice.chance(0.35) else sole
    canvas.paint(canvas.box(heights=(-1, 0.014 if kind == "leather" else 0.022)), sole)
    canvas.darken(0.45 * canvas.box(heights=(-1, 0.003)))
    return canvas
