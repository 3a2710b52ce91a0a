"""T-shirts, shirts, jumpers, hoodies and jackets: their cut and their shape."""

from dataclasses import dataclass

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Tube
from airsim_capture.simulators.embedded.bodies.skeleton import CHEST, on_left_arm, on_trunk, rigid
from airsim_capture.simulators.embedded.wardrobe.colours import garment_colour
from airsim_capture.simulators.embedded.wardrobe.fabrics import Fabric
from airsim_capture.simulators.embedded.wardrobe.surfaces import (
    Material,
    Surface,
    arc_shares,
    folds,
    hanging,
    hemmed,
    pinched,
    rounded_box,
    rows_between,
    wrap,
)
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer

ARM_ROWS = (1.4, 1.385, 1.36, 1.32, 1.27, 1.21, 1.15, 1.11, 1.07, 1.01, 0.94, 0.88, 0.85, 0.81, 0.77, 0.735)
_TRUNK_ROWS = (1.435, 1.42, 1.405, 1.385, 1.355, 1.32, 1.28, 1.24, 1.2, 1.14, 1.08, 1.02, 0.96, 0.9, 0.85)
_NECKLINE_M = 1.45

_KNIT = {"plain": 20, "heather": 1.2, "stripes": 2.2, "bands": 1, "blotches": 0.5, "dots": 0.25, "speckles": 0.3,
         "fade": 0.25, "camouflage": 0.15}  # fmt: skip
_WOVEN = {"plain": 6, "checks": 2.5, "plaid": 2.5, "pinstripes": 1.5, "dots": 0.3, "flowers": 0.5, "speckles": 0.5}
_PATTERNS: dict[str, dict[str, float]] = {
    "shirt": _WOVEN,
    "polo": {"plain": 6, "heather": 0.5, "stripes": 2, "bands": 2},
    "blouse": {"plain": 8, "blotches": 1, "flowers": 2, "dots": 1.2, "stripes": 1, "speckles": 1, "plaid": 0.5},
    "jacket": {"plain": 8, "heather": 1, "denim": 1, "plaid": 0.5, "camouflage": 0.2},
    "hoodie": {"plain": 3, "heather": 1},
}


@dataclass(frozen=True, eq=False)
class Cut:
    kind: str
    fabric: Fabric
    hem_m: float
    cuff_m: float | None
    """None if it has no sleeves."""
    loose: float
    dip_m: float
    dip_angle: float
    """The neckline dips by `dip_m` at the front, and rejoins the neck this far round."""
    is_dress: bool

    def neckline(self, angles: Floats) -> Floats:
        front = 0.028 * ramp(np.abs(angles), 1.9, 0.2)
        return np.asarray(_NECKLINE_M - front - self.dip_m * (1 - np.abs(angles) / self.dip_angle).clip(0, 0.85))


def choose_cut(wearer: Wearer) -> Cut:
    dice, attributes, female = wearer.dice("top"), wearer.attributes, wearer.female
    colour = garment_colour(str(attributes.upper_color), "upper", wearer.dice("top colour"))
    skirted, short = attributes.lower_type == "dress", attributes.sleeves == "short"
    is_dress = dice.chance(0.85) and skirted and attributes.upper_color == attributes.lower_color != "other"
    is_dress = is_dress and not (wearer.look.top or wearer.look.bottom)
    if short:
        kind = dice.weighted(
            {"tee": 11, "polo": 1 if female else 3, "shirt": 1.6, "blouse": 4 * female, "vest": 0.4 + female}
        )
    else:
        kind = dice.weighted({"tee": 1.5, "shirt": 3, "jumper": 2, "hoodie": 2.5, "jacket": 4})
    kind = "blouse" if is_dress and kind != "vest" else kind
    warm = kind in ("jumper", "hoodie", "jacket")
    loose = dice.between(0.7, 1.6) if warm else dice.between(0.05, 1.4) if female else dice.between(0.45, 1.5)
    tucked = dice.chance({"shirt": 0.4}.get(kind, 0.08) + 0.5 * skirted) and not warm
    hem_m = (
        1.06
        if is_dress
        else 1.025
        if tucked
        else dice.between(0.79, 0.9) + female * dice.between(-0.02, 0.08) + 0.04 * skirted
    )
    cuff_m = dice.between(1.13, 1.22) + female * dice.between(0, 0.11) if short else dice.between(0.865, 0.9)
    dips = {"blouse": (0.03, 0.07), "vest": (0.04, 0.07), "shirt": (0.02, 0.06), "polo": (0.015, 0.04)}
    dip_m = dice.between(*dips.get(kind, (0.02, 0.06) if dice.chance(0.2 + 0.4 * female) and not warm else (0, 0.008)))
    dip_angle = 0.55 if kind in ("shirt", "polo") else dice.one_of((0.7, 1.3))
    fabric = Fabric.choose(colour, _PATTERNS.get(kind, _KNIT), dice, wearer.look.patterns)
    fabric = fabric.from_picture(wearer.look.top)
    return Cut(
        kind, fabric, hem_m, None if kind == "vest" else cuff_m, 0.2 if is_dress else loose, dip_m, dip_angle, is_dress
    )


def drape_trunk(wearer: Wearer, cut: Cut, beneath: Tube) -> Tube:
    """The top's outside: it hangs from the chest and shoulder blades, and clears what is worn below."""
    trunk, heights = wearer.body.trunk, wearer.body.trunk.heights[:, None]
    body_of_it = ramp(heights, at.NECK, at.CHEST + 0.05)
    radii = hanging(trunk, 1.29, 0.3 - 0.27 * min(cut.loose * 1.3, 1)) + 0.006 + 0.012 * cut.loose * body_of_it
    radii += folds(trunk, wearer.dice("top folds"), 0.3) * (0.003 + 0.011 * cut.loose) * ramp(heights, 1.3, 1.0)
    clearance = beneath.radii + 0.009
    if cut.hem_m > 1 or cut.kind in ("jumper", "hoodie"):  # Gathered into a waistband, or into ribbing.
        radii += (clearance - radii) * ramp(heights, cut.hem_m + 0.07, cut.hem_m + 0.01)
    return trunk.with_radii(np.maximum(radii, clearance - 0.05 * ramp(heights, cut.hem_m + 0.06, cut.hem_m + 0.3)))


def trunk_across(outside: Tube) -> Floats:
    """Each column's u (C,), so that a print on the chest is not stretched."""
    return arc_shares(outside.at(1.2, outside.angles))


def top_surfaces(
    wearer: Wearer, cut: Cut, outside: Tube, body: Material, sleeve: Material, collar: Material
) -> list[Surface]:
    rows = rows_between(_NECKLINE_M, cut.hem_m, _TRUNK_ROWS)
    neckline = cut.neckline(outside.angles)
    heights = rows + (neckline - _NECKLINE_M) * ((rows - 1.28) / (_NECKLINE_M - 1.28)).clip(0, 1)
    if cut.kind == "shirt" and cut.hem_m < 1:
        heights[-1] += 0.012 - 0.02 * np.cos(outside.angles) ** 2 - 0.005
    points = outside.points(heights)
    points[..., 2] += 0.005 * ramp(heights, 1.36, 1.41)
    points = np.concatenate([wearer.body.trunk.points(neckline[None], -0.004), hemmed(points, 0.8)])
    surfaces = [wrap(points, on_trunk(points), body, trunk_across(outside))]
    if cut.cuff_m is not None:
        surfaces += _sleeve(wearer, cut, cut.cuff_m, sleeve).pair()
    if cut.kind in ("shirt", "polo", "jacket", "hoodie"):
        surfaces.append(_collar(wearer, cut, outside, collar))
    if cut.kind == "hoodie":
        hood = rounded_box((0.045, 0.115, 0.085), 0.15, -0.35, rows=7) + outside.at(1.385, np.pi, 0.005)
        hood[..., 0] += 0.35 * (hood[..., 2] - 1.385) + 2.5 * hood[..., 1] ** 2
        hood[..., 1] *= 0.8
        surfaces.append(wrap(hood, rigid(hood, CHEST), collar))
    return surfaces


def _sleeve(wearer: Wearer, cut: Cut, cuff_m: float, material: Material) -> Surface:
    arm, heights = wearer.body.arm, wearer.body.arm.heights[:, None]
    least = np.interp(heights, (0.87, 0.97, 1.15, 1.3), (0.03, 0.034, 0.04, 0.04)) + 0.014 * cut.loose * ramp(
        heights, 0.8, 0.98
    )
    radii = np.maximum(arm.radii + 0.005 + 0.004 * cut.loose, least * ramp(heights, 1.39, 1.3))
    radii += folds(arm, wearer.dice("sleeve folds"), 0.07) * 0.007 * cut.loose * ramp(heights, 1.35, 1.2)
    points = arm.with_radii(radii).points(rows_between(1.4, cuff_m, ARM_ROWS))
    points = hemmed(shoulder_capped(points), 0.4)
    return wrap(points, on_left_arm(points), material)


def shoulder_capped(points: Floats) -> Floats:
    """Close an arm's top by running it into the slope of the shoulder."""
    return np.concatenate([pinched(points[0], 0.05) + np.array([0, -0.035, 0.016]), points])


def _collar(wearer: Wearer, cut: Cut, outside: Tube, material: Material) -> Surface:
    """It stands up round the neck, folds over, and is open at the front."""
    gap = 0.05 if cut.kind == "hoodie" else 0.3
    angles = np.linspace(gap, 2 * np.pi - gap, 17)
    angles = np.where(angles > np.pi, angles - 2 * np.pi, angles)
    seam, front = cut.neckline(angles), ramp(np.abs(angles), 1.3, 0.2)
    thick = {"jacket": 0.008, "hoodie": 0.02}.get(cut.kind, 0.0)
    crest = seam + (0.03 + 0.4 * thick) * (1 - 0.45 * front)
    stand = wearer.body.trunk.at(np.minimum(crest, 1.455), angles, 0.011 + thick)
    stand[:, 2] = crest
    tips = np.sign(angles) * np.maximum(np.abs(angles), 0.55 if cut.kind != "hoodie" else 0)
    edge = outside.at(seam - 0.012 - 0.022 * front - 0.4 * thick, tips, 0.008) + np.array([0, 0, 0.01])
    points = np.stack([wearer.body.trunk.at(seam, angles, -0.003), stand, (stand + edge) / 2 + [0, 0, 0.004], edge])
    return wrap(points, rigid(points, CHEST), material)
