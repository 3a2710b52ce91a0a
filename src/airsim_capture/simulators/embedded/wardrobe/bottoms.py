"""Trousers, shorts and skirts."""

from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Tube
from airsim_capture.simulators.embedded.bodies.skeleton import on_left_leg, on_trunk
from airsim_capture.simulators.embedded.painting import Canvas, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import garment_colour, rgb, shade_of
from airsim_capture.simulators.embedded.wardrobe.fabrics import Fabric
from airsim_capture.simulators.embedded.wardrobe.surfaces import (
    Material,
    Surface,
    arc_shares,
    folds,
    hanging,
    hemmed,
    rows_between,
    wrap,
)
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer
from airsim_capture.simulators.protocol import Part

LEG_ROWS = (1.0, 0.95, 0.9, 0.85, 0.8, 0.75, 0.68, 0.6, 0.53, 0.48, 0.43, 0.37, 0.3, 0.22, 0.16, 0.11)
_TROUSER_PATTERNS = {"plain": 14, "heather": 2, "camouflage": 0.4, "flowers": 0.2, "pinstripes": 0.2}
_SHORTS_PATTERNS = {"checks": 0.9, "plaid": 0.9, "flowers": 0.6}


class Bottom(NamedTuple):
    surfaces: list[Surface]
    outline: Tube
    """What a top has to clear."""
    hem_m: float
    is_skirt: bool


def dress_legs(wearer: Wearer, top_hem_m: float, dress_fabric: Fabric | None) -> Bottom:
    """Cloth starts just above the top's hem: what lies under the top is never built, so it cannot show through."""
    start_m = min(top_hem_m + 0.05, 1.09)
    if wearer.attributes.lower_type == "dress":
        return _skirt(wearer, start_m, dress_fabric)
    return _trousers(wearer, start_m)


def _trousers(wearer: Wearer, start_m: float) -> Bottom:
    dice, leg, label = wearer.dice("trousers"), wearer.body.leg, str(wearer.attributes.lower_color)
    short = wearer.attributes.lower_length == "short"
    jeans = {"blue": 12, "black": 2, "gray": 1.5}.get(label, 0.3)
    kind = dice.weighted({"jeans": jeans, "plain": 4, "sports": 1.6, "cargo": 0.7})
    loose = 1.2 * dice.between(0, 1) ** 2 if wearer.female else dice.between(0.3, 1.35)
    if short:
        hems_m = {(0.62, 0.74): 7 if wearer.female else 0.3, (0.44, 0.6): 2 if wearer.female else 8, (0.33, 0.44): 1.5}
        hem_m = dice.between(*dice.weighted(hems_m))
    else:
        hem_m = dice.between(0.11, 0.17) if dice.chance(0.4 if wearer.female else 0.12) else 0.075
    heights = leg.heights[:, None]
    ease_m = 0.005 + 0.008 * loose
    least = np.interp(
        heights, (0.07, 0.45, 0.7, 0.85), (0.043 + 0.02 * loose, 0.052 + 0.027 * loose, 0.07 + 0.025 * loose, 0)
    )
    radii = np.maximum(leg.radii + ease_m, least + (0.006 if short else 0))
    radii += folds(leg, dice, 0.13) * (0.002 + 0.009 * loose) * ramp(heights, at.HIP, 0.65)
    points = hemmed(leg.with_radii(radii).points(rows_between(start_m, hem_m, LEG_ROWS)), 0.4)

    dye = wearer.dice("bottom colour")
    colour = (
        shade_of("denim", dye, "lower") if (kind, label) == ("jeans", "blue") else garment_colour(label, "lower", dye)
    )
    patterns = _TROUSER_PATTERNS | (_SHORTS_PATTERNS if short else {})
    fabric = Fabric.choose(colour, {"denim": 1} if kind == "jeans" else patterns, dice, wearer.look.patterns)
    canvas = fabric.from_picture(wearer.look.bottom).cut(128, 0.5, (hem_m - 0.03, 1.1), dice)
    if not wearer.look.bottom:
        _paint_trousers(canvas, kind, fabric, hem_m, dice)
    depth = min(dice.between(0.5, 0.8) + 0.3 * loose, 1.1)
    material = Material(canvas, Part.LOWER, drape="shorts" if short else "trousers", fold_depth=depth)
    trunk = wearer.body.trunk
    outline = trunk.with_radii(trunk.radii + ease_m + 0.012 * loose * ramp(trunk.heights[:, None], at.HIP, 0.75))
    return Bottom(wrap(points, on_left_leg(points), material).pair(), outline, hem_m, False)


def _paint_trousers(canvas: Canvas, kind: str, fabric: Fabric, hem_m: float, dice: Dice) -> None:
    """The front of the leg is at x = 0, its outer seam at 0.125 and its back at both edges."""
    canvas.darken(
        0.16 * canvas.box((0.122, 0.128), mirrored=True) + 0.14 * canvas.box(heights=(hem_m + 0.02, hem_m + 0.026))
    )
    if kind == "jeans":
        worn = canvas.oval(0, 0.64, 0.07, 0.24, 1.2) + 0.6 * canvas.oval(0.25, 0.8, 0.07, 0.2, 1.2)
        worn = worn * (1 + 0.25 * noise(dice.generator, canvas.side, 12, 24))
        canvas.paint((worn * dice.between(0.1, 0.7)).clip(0, 1), fabric.colour * 1.2 + 0.07)
        if dice.chance(0.25):
            canvas.paint(canvas.box(heights=(0, hem_m + 0.035)), fabric.colour * 1.15 + 0.14)
    if kind == "sports":
        count = dice.one_of((0, 1, 1, 2, 3))
        for stripe in range(count):
            edge = 0.125 + 0.017 * (stripe - count / 2)
            canvas.paint(canvas.box((edge, edge + (0.018 if count == 1 else 0.009))), fabric.trim)
        return
    pockets = [((0.165, 0.245), (0.83, 0.95))] + [((0.07, 0.18), (0.56, 0.7))] * (kind == "cargo")
    for (left, right), (low, high) in pockets:
        inner = canvas.box((left + 0.005, right - 0.005), (low + 0.008, high - 0.012))
        canvas.darken(0.22 * canvas.box((left, right), (low, high)) - 0.2 * inner)
    canvas.darken(
        0.25
        * (canvas.oval(0.12, 0.99, 0.075, 0.075, 0.1) - canvas.oval(0.12, 0.99, 0.068, 0.068, 0.1))
        * (np.abs(canvas.x) < 0.125)
    )
    if dice.chance(0.6):
        canvas.paint(canvas.box(heights=(0.985, 1.02)), rgb(dice.one_of((0x1C1A1A, 0x4A3020))))


def _skirt(wearer: Wearer, start_m: float, dress_fabric: Fabric | None) -> Bottom:
    dice, trunk = wearer.dice("skirt"), wearer.body.trunk
    hem_m = dice.between(0.45, 0.68) if wearer.attributes.lower_length == "short" else dice.between(0.14, 0.3)
    flare = dice.one_of((0.0, 0.06, 0.12, 0.2)) * (1 if hem_m > 0.4 else 0.4)
    fall = np.maximum(0.97 - trunk.heights[:, None], 0)
    pleats = folds(trunk, dice, 1.5) * 0.6 + 0.4 * (np.arange(len(trunk.angles)) % 2)
    radii = hanging(trunk, at.WAIST, 0.02) + 0.007 + flare * fall * (0.6 + 0.4 * np.abs(np.cos(trunk.angles)))
    outline = trunk.with_radii(radii + pleats * (0.008 + 0.14 * flare) * ramp(fall, 0.03, 0.4))
    points = outline.points(np.linspace(start_m, hem_m, 9 if hem_m > 0.4 else 12)[:, None])

    colour = garment_colour(str(wearer.attributes.lower_color), "lower", wearer.dice("bottom colour"))
    patterns = {"plain": 12, "denim": 1, "blotches": 0.8, "flowers": 2, "dots": 1.2, "plaid": 1, "stripes": 0.8}
    fabric = dress_fabric or Fabric.choose(colour, patterns, dice, wearer.look.patterns).from_picture(
        wearer.look.bottom
    )
    canvas = fabric.cut(128, 1.1, (hem_m - 0.03, 1.1), dice)
    if dice.chance(0.2):
        canvas.paint(canvas.box(heights=(hem_m + 0.02, hem_m + 0.045)), fabric.trim)
    if flare > 0.05 and dice.chance(0.4):
        canvas.darken(0.13 * np.sin(canvas.x * (2 * np.pi * 24 / canvas.width_m)) * ramp(canvas.z, 1.0, 0.85))
    if dice.chance(0.15):  # Tiers.
        canvas.darken(0.25 * ramp((canvas.z - hem_m) % dice.between(0.1, 0.2), 0.06, 0.2))
    material = Material(canvas, Part.LOWER, drape="skirt", fold_depth=0.6 + 2.5 * flare)
    points = hemmed(points, 0.3)
    skirt = wrap(points, on_trunk(points, 0.55, 0.16), material, arc_shares(points[2]))
    return Bottom([skirt], outline, hem_m, True)


def leg_axis(wearer: Wearer, heights: Floats) -> tuple[Floats, Floats]:
    """The middle (N, 3) and radius (N,) of the left leg at these heights, for keeping a skirt outside it."""
    rings = wearer.body.leg.points(heights[:, None])
    middles = rings[:, :-1].mean(axis=1)
    radii = np.linalg.norm(rings - middles[:, None], axis=2).max(axis=1)
    return middles, (radii + 0.012) * ramp(heights, at.HIP + 0.02, at.CROTCH - 0.02)
