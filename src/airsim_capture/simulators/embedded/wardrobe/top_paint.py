"""What is printed and sewn on a top. The chest is at x = 0 and the spine at both edges."""

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Tube
from airsim_capture.simulators.embedded.painting import Canvas
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import trim_colour
from airsim_capture.simulators.embedded.wardrobe.fabrics import PLAIN
from airsim_capture.simulators.embedded.wardrobe.prints import print_on
from airsim_capture.simulators.embedded.wardrobe.surfaces import Material
from airsim_capture.simulators.embedded.wardrobe.tops import Cut, trunk_across
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer
from airsim_capture.simulators.protocol import Part

_DESIGNS = {"none": 22, "yoke": 1, "band": 1.4, "sides": 0.8, "raglan": 1.2, "ringer": 1.6, "shoulder stripes": 1.2,
            "two-tone": 0.7, "sash": 0.3, "chevron": 0.3, "stripe": 0.4, "layered": 0.7}  # fmt: skip


def paint_top(wearer: Wearer, cut: Cut, outside: Tube) -> tuple[Material, Material, Material]:
    """The materials of the body, the sleeves and the collar."""
    dice = wearer.dice("top paint")
    fabric, cuff_m = cut.fabric, cut.cuff_m or at.CHEST
    body = fabric.cut(128, 1.0, (cut.hem_m - 0.03, 1.48), dice)
    sleeve = fabric.cut(64, 0.32, (cuff_m - 0.03, 1.45), dice)
    plain = fabric.pattern in PLAIN
    design = dice.weighted(_DESIGNS) if plain and cut.kind != "shirt" and wearer.look.patterns else "none"
    contrast = design == "ringer" or (cut.kind == "polo" and dice.chance(0.3))
    collar = Canvas(16, 0.4, (1.3, 1.5), fabric.trim if contrast else fabric.colour * 0.96)

    neckline = np.interp(body.x / body.width_m + 0.5, trunk_across(outside), cut.neckline(outside.angles))
    ribbing = ramp(body.z, neckline - 0.016, neckline - 0.01)
    body.darken(0.1 * ribbing)
    _paint_design(design, body, sleeve, cut, ribbing, dice)
    if wearer.look.prints and cut.kind not in ("shirt", "jacket") and not fabric.picture:
        _paint_prints(body, cut, wearer.dice("prints"), (1 if plain else 0.2) * (0.3 if cut.kind == "blouse" else 1))
    _paint_fastenings(body, sleeve, cut, wearer.dice("fastenings"))

    rib_m = 0.05 if cut.kind in ("jumper", "hoodie", "jacket") else 0.02
    for canvas, edge_m in ((body, cut.hem_m), (sleeve, cuff_m)):
        canvas.darken(
            0.05 * (canvas.z < edge_m + rib_m) + 0.12 * canvas.box(heights=(edge_m + rib_m, edge_m + rib_m + 0.005))
        )
    body.darken(0.1 * body.box((0.247, 0.253), mirrored=True))
    depth = min(dice.between(0.35, 0.65) + 0.25 * cut.loose, 1)
    return (
        Material(body, Part.UPPER, drape="top", fold_depth=depth),
        Material(sleeve, Part.UPPER, drape="sleeve", fold_depth=depth),
        Material(collar, Part.UPPER),
    )


def _paint_design(design: str, body: Canvas, sleeve: Canvas, cut: Cut, ribbing: Floats, dice: Dice) -> None:
    trim, cuff_m = cut.fabric.trim, cut.cuff_m or at.CHEST
    if design == "yoke":
        edge_m = dice.between(1.33, 1.37)
        for canvas in (body, sleeve):
            canvas.paint(canvas.box(heights=(edge_m, 2)), trim)
    elif design == "band":
        top_m, tall_m = dice.between(1.22, 1.33), dice.between(0.03, 0.09)
        body.paint(body.box(heights=(top_m - tall_m, top_m)), trim)
        if dice.chance(0.5):
            body.paint(body.box(heights=(top_m - tall_m - 0.03, top_m - tall_m)), trim_colour(cut.fabric.colour, dice))
    elif design == "sides":
        body.paint(body.box((0.2, 0.3), (0, 1.32), mirrored=True), trim)
    elif design == "raglan" and cuff_m > at.ELBOW:
        sleeve.paint(1.0, trim)
        body.paint(ramp(body.z - 0.6 * np.abs(np.abs(body.x) - 0.25), 1.325, 1.335) * dice.chance(0.6), trim)
    elif design == "two-tone":
        body.paint(body.box(heights=(0, cut.hem_m + dice.between(0.2, 0.33) * (1.42 - cut.hem_m))), trim)
    elif design in ("sash", "chevron"):
        across = np.abs(body.x) if design == "chevron" else body.x
        half_m = dice.between(0.015, 0.04)
        body.paint(ramp(np.abs(body.z - 1.2 - 0.7 * across), half_m + 0.005, half_m) * (np.abs(body.x) < 0.25), trim)
    elif design == "stripe":
        left_m = dice.between(-0.1, 0.08)
        body.paint(body.box((left_m, left_m + dice.between(0.02, 0.06))), trim)
    elif design == "layered":
        body.paint(np.maximum(body.box(heights=(0, cut.hem_m + dice.between(0.02, 0.06))), ribbing), trim)
    elif design == "ringer":
        body.paint(ribbing, trim)
        sleeve.paint(sleeve.box(heights=(0, cuff_m + 0.02)), trim)
    elif design != "none":
        sleeve.paint(sleeve.box((0.06, 0.074)) + sleeve.box((0.086, 0.1)), trim)
        body.paint(body.box((0.24, 0.26), (1.38, 2), mirrored=True), trim)


def _paint_prints(body: Canvas, cut: Cut, dice: Dice, likelihood: float) -> None:
    colour, room_m = cut.fabric.colour, 1.3 - cut.hem_m
    if cut.kind != "polo" and dice.chance(0.6 * likelihood):
        tall_m = min(dice.between(0.07, 0.32), room_m)
        print_on(body, (0, dice.between(1.3, 1.35) - tall_m / 2), (dice.between(0.15, 0.28), tall_m), colour, dice)
    elif dice.chance(0.55 * likelihood):
        side_m = dice.between(0.04, 0.075)
        print_on(body, (0.085, 1.3), (side_m, side_m * dice.between(0.6, 1)), colour, dice)
    if cut.kind != "polo" and dice.chance(0.2 * likelihood):
        tall_m = min(dice.between(0.05, 0.28), room_m)
        print_on(body, (0.5, 1.36 - tall_m / 2), (dice.between(0.12, 0.28), tall_m), colour, dice)


def _paint_fastenings(body: Canvas, sleeve: Canvas, cut: Cut, dice: Dice) -> None:
    if cut.kind in ("shirt", "polo"):
        low_m = 1.29 if cut.kind == "polo" else 0
        body.darken(0.14 * body.box((0.012, 0.019), (low_m, 2), mirrored=True))
        buttons = body.box((-0.005, 0.005), (low_m, 2)) * (body.z % 0.085 < 0.012)
        body.paint(buttons, trim_colour(cut.fabric.colour, dice))
    if cut.kind == "shirt" and dice.chance(0.6):
        body.darken(0.15 * body.box((0.05, 0.14), (1.21, 1.31)) - 0.14 * body.box((0.057, 0.133), (1.216, 1.3)))
    if dice.chance(0.03):  # A pass on a lanyard.
        cord = ramp(np.abs(np.abs(body.x) - 0.22 * (body.z - 1.17)), 0.009, 0.004) * (body.z > 1.17)
        body.paint(cord, trim_colour(cut.fabric.colour, dice))
        body.paint(body.box((-0.03, 0.03), (1.08, 1.17)), np.full(3, 0.88))
    if cut.kind == "shirt" and cut.hem_m < 1 and dice.chance(0.2):  # Worn open.
        body.paint(body.box((-0.055, 0.055)), trim_colour(cut.fabric.colour, dice))
    if cut.kind == "hoodie":
        low_m = cut.hem_m + 0.07
        body.darken(
            0.18 * body.box((-0.12, 0.12), (low_m, low_m + 0.14))
            - 0.16 * body.box((-0.11, 0.11), (low_m, low_m + 0.133))
        )
        body.paint(body.box((0.03, 0.038), (1.26, 1.42), mirrored=True), cut.fabric.trim)
    if cut.kind == "jacket":
        if dice.chance(0.25):
            for canvas in (body, sleeve):
                canvas.darken(0.25 * (1 - np.abs(np.sin(canvas.z * np.pi / 0.075))) ** 2)
        body.darken(0.35 * body.box((0.08, 0.17), (cut.hem_m + 0.15, cut.hem_m + 0.162), mirrored=True))
        half_m = dice.between(0.03, 0.06) if dice.chance(0.55) else 0.003
        body.paint(body.box((-half_m, half_m)), trim_colour(cut.fabric.colour, dice))
        body.darken(0.4 * body.box((half_m - 0.008, half_m + 0.004), mirrored=True))
