"""Backpacks, shoulder bags and handbags."""

import numpy as np

from airsim_capture.people.person import Look
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Tube
from airsim_capture.simulators.embedded.bodies.skeleton import CHEST, HANDBAG, PELVIS, on_trunk, rigid
from airsim_capture.simulators.embedded.painting import Canvas, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import accessory_colour, rgb, shade_of
from airsim_capture.simulators.embedded.wardrobe.fabrics import Fabric
from airsim_capture.simulators.embedded.wardrobe.prints import print_on
from airsim_capture.simulators.embedded.wardrobe.surfaces import (
    Material,
    Surface,
    on_cloth,
    rounded_box,
    sweep,
    turned,
    unit,
    wrap,
)
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer
from airsim_capture.simulators.protocol import Part

_PATTERNS = {
    "plain": 10,
    "heather": 2,
    "blotches": 0.5,
    "flowers": 0.6,
    "camouflage": 0.3,
    "plaid": 0.5,
    "dots": 0.4,
    "stripes": 0.4,
}
# Half the width, height and depth.
_SHOULDER_BAGS_M = {
    "satchel": ((0.12, 0.19), (0.1, 0.14), (0.035, 0.06)),
    "purse": ((0.07, 0.12), (0.06, 0.11), (0.025, 0.04)),
    "tote": ((0.14, 0.2), (0.12, 0.18), (0.04, 0.07)),
}


def luggage(wearer: Wearer, outside: Tube) -> list[Surface]:
    """Whatever the attributes say is carried, fitted over the top's `outside`."""
    attributes = wearer.attributes
    return [
        *(_backpack(wearer.dice("backpack"), outside, wearer.look) if attributes.backpack else []),
        *(_shoulder_bag(wearer.dice("bag"), outside, wearer) if attributes.bag else []),
        *(_handbag(wearer.dice("handbag"), wearer) if attributes.handbag else []),
    ]


def _cloth_for(box: Floats, colour: Floats, dice: Dice, look: Look) -> tuple[Canvas, Fabric]:
    fabric = Fabric.choose(colour, _PATTERNS, dice, look.patterns)
    canvas = fabric.cut(64, 0.8, (float(box[..., 2].min()) - 0.02, float(box[..., 2].max()) + 0.02), dice)
    canvas.darken(0.07 * noise(dice.generator, 64, 12, 6))
    return canvas, fabric


def _plain(colour: Floats, part: Part) -> Material:
    return Material(Canvas(4, 0.2, (0, 2), colour), part)


def _over_shoulder(
    outside: Tube, shoulder_y: float, front_end: tuple[float, float], back_end: tuple[float, float]
) -> Floats:
    """A path (N, 3) on the cloth, from (y, z) in front, over the shoulder, to (y, z) behind."""
    heights = outside.heights[outside.row(1.39) : outside.row(1.47)]
    widths = outside.at(heights, np.pi / 2)[:, 1]
    ridge_m = float(np.interp(-abs(shoulder_y), -widths, heights))
    shares = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.88, 0.97])
    front, back = (
        on_cloth(
            outside, y + (shoulder_y - y) * np.minimum(shares * 1.08, 1), z + (ridge_m - 0.008 - z) * shares, is_front
        )
        for (y, z), is_front in ((front_end, True), (back_end, False))
    )
    ridge = (front[-1, 0] + back[-1, 0]) / 2, shoulder_y, ridge_m + 0.004
    return np.concatenate([front, [ridge], back[::-1]])


def _taut(outside: Tube, start: Floats, end: Floats, turning: int) -> Floats:
    """A path (N, 3) that winds down the cloth from just after `start` to `end`, leftward if `turning` is 1."""
    first, last = (np.arctan2(point[1], point[0] - outside.centre(point[2])[0]) for point in (start, end))
    sweep_angle = turning * ((turning * (last - first) + 1) % (2 * np.pi) - 1)
    shares = np.linspace(0, 1, 8)[1:]
    angles = (first + sweep_angle * shares**0.9 + np.pi) % (2 * np.pi) - np.pi
    path = outside.at(start[2] + (end[2] - start[2]) * shares, angles)
    return np.asarray(path + (end - path[-1]) * shares[:, None] ** 4)


def _strap(path: Floats, half_width_m: float, material: Material, lift_m: float = 0.009) -> Surface:
    outward = unit((path - [0.01, 0, 1.3]) * [1, 0.35, 1] * np.where(path[:, 2:] > 1.3, 1, [1, 1, 0]))
    points = sweep(path + outward * lift_m, outward, half_width_m, 0.005)
    return wrap(points, on_trunk(points - [0, 0, 0.03], 0.0), material)


def _backpack(dice: Dice, outside: Tube, look: Look) -> list[Surface]:
    """A day pack, a small one, or a flat sack on cords."""
    kind = dice.weighted({"day": 8, "small": 1.3, "sack": 0.8})
    size = dice.between(0.68, 0.85) if kind == "small" else dice.between(0.9, 1.15)
    depth, width, height = (
        (0.045 if kind == "sack" else dice.between(0.06, 0.1)) * size,
        0.158 * size,
        dice.between(0.2, 0.23) * size,
    )
    middle_m = dice.between(1.28, 1.41) - height
    spine = outside.at(np.array([middle_m - 0.7 * height, middle_m + 0.5 * height]), np.pi)[:, 0]
    main = rounded_box((depth, width, height), dice.between(0.45, 0.75), dice.between(0.1, 0.3), rows=10)
    pocket = rounded_box((0.035, width * 0.72, height * 0.42), 0.65, 0.08, rows=7) + np.array(
        [depth * 0.85, 0, -0.38 * height]
    )
    main, pocket = (
        turned(box, np.pi) + np.array([spine.mean() - depth + 0.018, 0, middle_m]) for box in (main, pocket)
    )
    for box in (main, pocket):
        box[..., 0] += (box[..., 2] - middle_m) * (spine[1] - spine[0]) / (1.2 * height)
    canvas, fabric = _cloth_for(main, accessory_colour(dice), dice, look)
    if dice.chance(0.3):
        canvas.paint(canvas.box(heights=(0, middle_m - dice.one_of((0.0, 0.7)) * height)), fabric.trim)
    if dice.chance(0.3):
        edge_m = dice.between(0.07, 0.15)
        canvas.paint(canvas.box((edge_m, edge_m + dice.between(0.015, 0.1)), mirrored=True), fabric.accent)
    if look.prints and dice.chance(0.5):
        size_m = (0.18, 0.16) if kind == "sack" else (dice.between(0.05, 0.11), 0.05)
        print_on(canvas, (0, middle_m + 0.4 * height), size_m, fabric.colour, dice)
    zips = canvas.box((0.15, 0.162), mirrored=True) + canvas.box(
        (-0.15, 0.15), (middle_m - 0.13 * height, middle_m - 0.08 * height)
    )
    canvas.paint(0.6 * zips.clip(0, 1), fabric.trim if dice.chance(0.4) else fabric.colour * 0.4)
    material = Material(canvas, Part.BACKPACK)
    path = _over_shoulder(outside, 0.105, (0.13, 1.2), (0.06, middle_m + 0.6 * height))
    path = np.concatenate(
        [outside.at(np.array([middle_m - 0.75 * height, 1.09, 1.14]), np.array([2.4, 1.65, 1.15])), path]
    )
    webbing = _plain(fabric.colour * 0.85 if dice.chance(0.6) else rgb(0x1C1C20), Part.BACKPACK)
    straps = _strap(path, 0.008 if kind == "sack" else dice.between(0.02, 0.033) * size, webbing).pair()
    boxes = [main] if kind == "sack" else [main, pocket]
    return [*(wrap(box, rigid(box, CHEST), material) for box in boxes), *straps]


def _shoulder_bag(dice: Dice, outside: Tube, wearer: Wearer) -> list[Surface]:
    """It hangs just before or behind the arm, from the same shoulder or across the chest."""
    kind = dice.weighted({"satchel": 4, "purse": 3, "tote": 4 if wearer.female else 0.5})
    side, across_chest = -wearer.gait.carrying_side, dice.chance(0.75) and kind != "tote"
    width, height, depth = (dice.between(*span) for span in _SHOULDER_BAGS_M[kind])
    bearing = dice.one_of((0.7, 0.9, 2.2, 2.45)) if across_chest else dice.between(1.9, 2.3)
    middle_m = dice.between(0.86, 0.99) if across_chest else dice.between(0.92, 1.06)
    anchor = outside.at(max(middle_m, 0.93), side * bearing, depth * 0.9)
    anchor[2] = middle_m
    box = (
        turned(rounded_box((depth, width, height), dice.between(0.75, 0.95), dice.between(0, 0.15)), side * bearing)
        + anchor
    )
    ends = (
        turned(
            np.array([[0, -side * width * 0.8, height * 0.8], [0, side * width * 0.8, height * 0.8]]), side * bearing
        )
        + anchor
    )
    canvas, fabric = _cloth_for(box, accessory_colour(dice), dice, wearer.look)
    if wearer.look.prints and kind == "tote" and dice.chance(0.4):
        print_on(canvas, (0, middle_m), (0.16, 0.15), fabric.colour, dice)
    canvas.darken(0.4 * canvas.box(heights=(middle_m - 0.012, middle_m)) * dice.chance(0.7))
    canvas.paint(canvas.box((-0.02, 0.02), (middle_m - 0.02, middle_m + 0.01)), fabric.trim)
    shoulder_y = side * (-0.095 if across_chest else 0.125)
    yoke = shoulder_y + side * (0.075 if across_chest else 0.008), 1.32
    over = _over_shoulder(outside, shoulder_y, yoke, yoke)[[0, 3, 6, 7, 8, 9, 10, 13, 16]]
    path = np.concatenate(
        [_taut(outside, over[0], ends[0], side)[::-1], over, _taut(outside, over[-1], ends[1], -side)]
    )
    strap = _strap(
        path, 0.008 if kind == "purse" else dice.between(0.012, 0.025), _plain(fabric.colour * 0.8, Part.BAG), 0.012
    )
    return [wrap(box, rigid(box, PELVIS), Material(canvas, Part.BAG)), strap]


def _handbag(dice: Dice, wearer: Wearer) -> list[Surface]:
    side, shopping = wearer.gait.carrying_side, dice.chance(0.45)
    width, depth = dice.between(0.1, 0.2), dice.between(0.03, 0.075)
    height = dice.between(0.14, 0.18) if shopping else dice.between(0.09, 0.13)
    hand = wearer.body.arm.centre(at.FINGERTIPS + 0.04) * [1, side, 1]
    drop_m = dice.between(0.08, 0.13)
    box = rounded_box((depth, width, height), dice.between(0.35 if shopping else 0.7, 0.95), dice.between(0.02, 0.35))
    box = turned(box, side * np.pi / 2) + hand + [0, side * 0.012, -drop_m - height]
    colour = shade_of("white", dice) if dice.chance(0.4) and shopping else accessory_colour(dice)
    canvas, fabric = _cloth_for(box, colour, dice, wearer.look)
    if shopping and wearer.look.prints:
        print_on(canvas, (0, float(box[..., 2].mean())), (0.14, 0.12), colour, dice)
    else:
        canvas.darken(0.35 * canvas.box(heights=(hand[2] - drop_m - 0.07, hand[2] - drop_m - 0.06)))
    arch = np.linspace(0, np.pi, 7)
    path = hand + np.stack([0.5 * width * np.cos(arch), 0 * arch, (drop_m + 0.02) * (np.sin(arch) - 1)], axis=1)
    handle = sweep(path, np.array([0, 1.0, 0]), 0.007, 0.009)
    return [
        wrap(box, rigid(box, HANDBAG), Material(canvas, Part.HANDBAG)),
        wrap(handle, rigid(handle, HANDBAG), _plain(fabric.colour * 0.75, Part.HANDBAG)),
    ]
