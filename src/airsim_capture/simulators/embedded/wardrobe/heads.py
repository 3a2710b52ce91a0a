"""Faces, hair and hats."""

from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Numbers, ramp
from airsim_capture.simulators.embedded.bodies import landmarks as at
from airsim_capture.simulators.embedded.bodies.shapes import Tube, ring_directions
from airsim_capture.simulators.embedded.bodies.skeleton import HEAD, on_head, on_trunk, rigid
from airsim_capture.simulators.embedded.painting import Canvas, noise
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import accessory_colour, rgb, shade_of, trim_colour
from airsim_capture.simulators.embedded.wardrobe.surfaces import (
    Material,
    Surface,
    on_cloth,
    pinched,
    rounded_box,
    sweep,
    unit,
    wrap,
)
from airsim_capture.simulators.embedded.wardrobe.wearer import Wearer
from airsim_capture.simulators.protocol import Part

_FACE_ROWS = (1.66, 1.63, 1.602, 1.585, 1.566, 1.542, 1.528, 1.512, 1.494, 1.474, 1.464, 1.456)
_SKULL_MIDDLE = np.array([0.035, 0, 1.6])
_GIRTH_M = 0.5
_HAT_BAND_M = 1.625
_BRIMS = {"cap": (0.075, 0.2), "bucket": (0.04, 0.7), "brimmed": (0.065, 0.15), "beanie": (0.002, 1.0)}
"""How far each reaches in metres, and how steeply it droops."""


class Hairstyle(NamedTuple):
    kind: str
    volume_m: float
    fringe_m: float
    ends_m: float

    def hairline(self, angles: Floats) -> Floats:
        ears = 1.592 if self.kind in ("crop", "mop", "curls", "thinning") else 1.58
        heights = (self.fringe_m, self.fringe_m + 0.002, min(self.fringe_m, 1.625), 1.565, ears, 1.55, 1.52, 1.51)
        return np.asarray(np.interp(np.abs(angles), (0, 0.55, 0.95, 1.3, 1.6, 2.0, 2.4, np.pi), heights))


def head_surfaces(wearer: Wearer, shoulders: Tube) -> list[Surface]:
    """The first surface is the skull, whose top is the crown."""
    head, style = wearer.body.head, _choose_hair(wearer)
    face = Material(_paint_face(wearer, style), Part.SKIN, 0.0)
    rows = np.array([1.695, 1.682, *_FACE_ROWS])[:, None]
    # Behind the jaw, the head sinks into the neck and turns only as far as the neck does.
    points = head.points(rows, -0.006 * ramp(rows, 1.49, 1.46))
    points = np.concatenate([pinched(points[0], rise_m=at.CROWN - 1.695), points, pinched(points[-1], 0.5)])
    jaw = ramp(points[..., :1], 0.03, 0.07)
    ear = rounded_box((0.015, 0.008, 0.028), 0.1, rows=5) + head.at(1.568, 1.72, 0.002)
    return [
        wrap(points, jaw * rigid(points, HEAD) + (1 - jaw) * on_trunk(points), face, head.angles / (2 * np.pi) + 0.5),
        *wrap(ear, rigid(ear, HEAD), Material(Canvas(4, 0.1, (1, 2), wearer.skin * 0.93), Part.SKIN)).pair(),
        *_hair(wearer, style, shoulders),
        *(_hat(wearer) if wearer.attributes.hat else []),
    ]


def _choose_hair(wearer: Wearer) -> Hairstyle:
    dice = wearer.dice("hair")
    if wearer.attributes.hair == "long":
        kind = dice.weighted({"loose": 3, "forward": 3, "ponytail": 4})
    else:
        kind = dice.weighted(
            {"bob": 7, "mop": 2, "curls": 0.6}
            if wearer.female
            else {"crop": 4, "mop": 7, "curls": 0.5, "thinning": 0.5}
        )
    volume_m = {"crop": 0.009, "thinning": 0.005, "mop": 0.021, "curls": 0.026, "ponytail": 0.011}.get(
        kind, 0.018
    ) * dice.between(0.8, 1.2)
    fringe_m = dice.between(1.605, 1.625) if dice.chance(0.45) and kind != "crop" else dice.between(1.638, 1.655)
    fringe_m = dice.between(1.675, 1.692) if kind == "thinning" else fringe_m
    return Hairstyle(kind, volume_m, fringe_m, dice.between(1.485, 1.52) if kind == "bob" else dice.between(1.19, 1.35))


def _paint_face(wearer: Wearer, style: Hairstyle) -> Canvas:
    dice, skin = wearer.dice("face"), wearer.skin
    canvas = Canvas(128, _GIRTH_M, (1.44, 1.71), skin)
    canvas.paint(0.3 * canvas.oval(0.042, 1.548, 0.024, 0.02, 1.5), skin * (1, 0.82, 0.8))
    canvas.darken(
        0.2 * canvas.oval(0.027, at.EYES + 0.001, 0.02, 0.012, 1.0) + 0.3 * canvas.oval(0.008, 1.533, 0.006, 0.003, 1)
    )
    canvas.paint(0.7 * canvas.oval(0.027, at.EYES - 0.001, 0.011, 0.004), rgb(0xD8D2CC))
    canvas.paint(
        np.maximum(canvas.oval(0.026, at.EYES, 0.0055, 0.005), canvas.oval(0.027, at.EYES + 0.004, 0.013, 0.002)),
        rgb(0x221814),
    )
    brow_m = dice.between(0.0022, 0.0032) + 0.0012 * (not wearer.female)
    canvas.paint(0.85 * canvas.oval(0.029, at.EYES + 0.019, 0.019, brow_m, 0.6), wearer.hair * 0.8)
    if dice.chance(0.12) and not wearer.female:
        beard = ramp(canvas.z - 0.45 * np.abs(canvas.x), 1.526, 1.516) * ramp(np.abs(canvas.x), 0.11, 0.09)
        canvas.paint(beard * dice.between(0.2, 0.8), wearer.hair)
    canvas.paint(
        canvas.oval(0, 1.507, 0.02, 0.0075, 0.5), skin * ((0.92, 0.62, 0.64) if wearer.female else (0.88, 0.7, 0.7))
    )
    canvas.darken(0.4 * canvas.oval(0, 1.507, 0.021, 0.0015, 0.8))
    if dice.chance(0.25):
        rims = canvas.oval(0.028, at.EYES, 0.024, 0.016, 0.15) - canvas.oval(
            0.028, at.EYES - 0.001, 0.02, 0.012, 0.15
        ) * dice.one_of((0.85,) * 7 + (0,))
        canvas.paint(np.maximum(rims, canvas.box((0.05, 0.13), (1.588, 1.593), mirrored=True)), rgb(0x1C1A1C))
    hairline = style.hairline(canvas.x * (2 * np.pi / _GIRTH_M))
    canvas.paint(ramp(canvas.z, hairline - 0.008, hairline + 0.002), wearer.hair)
    return canvas


def _dome(head: Tube, edge_m: Floats, rows: int) -> Floats:
    """The skull (rows, C, 3) from the crown down to an edge (C,)."""
    shares = 1 - np.cos(np.linspace(0.2, 1, rows - 1) * np.pi / 2)[:, None]
    points = head.points(at.CROWN - (at.CROWN - edge_m) * shares)
    return np.concatenate([pinched(points[0], rise_m=0.003), points])


def _swollen(points: Floats, thickness_m: Numbers) -> Floats:
    """Move points away from the middle of the skull; below it, only sideways."""
    outward = points - _SKULL_MIDDLE
    outward[..., 2] = np.maximum(outward[..., 2], 0)
    return np.asarray(points + unit(outward) * np.asarray(thickness_m)[..., None])


def _hair(wearer: Wearer, style: Hairstyle, shoulders: Tube) -> list[Surface]:
    dice, head = wearer.dice("strands"), wearer.body.head
    canvas = Canvas(64, _GIRTH_M, (1.15, 1.74), wearer.hair)
    strands = noise(dice.generator, 64, 32, 32 if style.kind == "curls" else 5)
    canvas.darken(
        0.11 * strands + 0.06 * noise(dice.generator, 64, 9, 4) - 0.14 * np.exp(-(((canvas.z - 1.665) / 0.02) ** 2))
    )
    material = Material(canvas, Part.HAIR, 0.15)
    ragged = dice.normal(len(head.angles)) * 0.003
    ragged[-1] = ragged[0]
    scalp = _dome(head, style.hairline(head.angles) + ragged, 9)
    tufts = 1 + (0.2 if style.kind in ("mop", "curls") else 0.05) * dice.normal(*scalp.shape[:2]).clip(-2, 2)
    tufts[:2], tufts[:, -1] = 1, tufts[:, 0]
    thickness_m = 0.004 + (style.volume_m - 0.004) * tufts * (0.3 + 0.7 * ramp(scalp[..., 2], 1.54, 1.65))
    if wearer.attributes.hat:
        thickness_m = np.minimum(thickness_m, 0.004 + 0.01 * ramp(scalp[..., 2], 1.61, 1.56))
    thickness_m[-1] = 0.0005
    scalp = _swollen(scalp, thickness_m)
    surfaces = [wrap(scalp, rigid(scalp, HEAD), material, head.angles / (2 * np.pi) + 0.5)]
    if style.kind == "ponytail":
        tail = _ponytail(head, style, shoulders, dice.between(1.56, 1.6 if wearer.attributes.hat else 1.65))
        surfaces.append(wrap(tail, on_head(tail), material))
    elif style.kind in ("bob", "loose", "forward"):
        curtain = _curtain(head, style, shoulders, bool(wearer.attributes.hat), dice)
        surfaces += wrap(curtain, on_head(curtain), material).lined()
    if style.kind == "forward":
        lock = _lock(head, style, shoulders)
        surfaces += wrap(lock, on_head(lock), material).pair()
    return surfaces


def _curtain(head: Tube, style: Hairstyle, shoulders: Tube, under_hat: bool, dice: Dice) -> Floats:
    """Hair that falls from the sides and back of the head, and lies down the back if it is long enough."""
    angles = np.linspace(0.95, 2 * np.pi - 0.95, 15)
    angles = np.where(angles > np.pi, angles - 2 * np.pi, angles)
    ends_m = np.maximum(
        style.ends_m + 0.04 * np.sin(angles) ** 2 * (style.kind != "bob"), 1.46 - 0.4 * ramp(np.abs(angles), 1.3, 2.0)
    )
    ends_m = ends_m + 0.008 * dice.normal(len(angles))
    falling = 1.6 + (ends_m - 1.6) * np.linspace(0, 1, 7)[:, None]
    heights = np.concatenate([np.repeat([[1.685], [1.66], [1.63]], len(angles), axis=1), falling])
    thickness_m = (style.volume_m + 0.004) * ramp(heights, *((1.65, 1.56) if under_hat else (1.72, 1.66)))
    thickness_m = thickness_m + 0.003 * dice.normal(len(angles)) * ramp(heights, 1.62, 1.5)
    points = _swollen(head.at(np.maximum(heights, 1.6), angles), thickness_m + 0.002 * (heights < 1.6))
    points[..., 2] += np.minimum(heights - 1.6, 0)
    points[-1, :, :2] += (points[-1, :, :2].mean(axis=0) - points[-1, :, :2]) * 0.14
    if style.kind != "bob":
        low = heights < 1.54
        back = on_cloth(shoulders, points[low][:, 1], np.minimum(heights[low], 1.42), front=False)[:, 0] - 0.016
        pull = (ramp(heights, 1.56, 1.43) * ramp(np.abs(angles), 1.1, 1.7))[low]
        points[low, 0] += np.minimum(back - points[low, 0], 0) * pull
    return points


def _ponytail(head: Tube, style: Hairstyle, shoulders: Tube, tied_m: float) -> Floats:
    root = head.at(tied_m, np.pi)
    heights = np.array([tied_m, tied_m + 0.005, *np.linspace(tied_m - 0.025, style.ends_m + 0.06, 6)])
    path = on_cloth(shoulders, np.zeros(8), np.minimum(heights, 1.42), front=False) - [0.022, 0, 0]
    path[:, 0] = np.minimum(
        root[0] - np.array([-0.01, 0.025, 0.045, 0.045, 0.04, 0.035, 0.03, 0.03]),
        path[:, 0] + ramp(heights, 1.45, 1.62),
    )
    path[:, 2] = heights
    radii = np.array([0.02, 0.016, 0.028, 0.034, 0.033, 0.028, 0.02, 0.003])[:, None]
    return sweep(path, np.array([-1, 0, 1.0]), radii, radii * 0.8, 6)


def _lock(head: Tube, style: Hairstyle, shoulders: Tube) -> Floats:
    """Hair that falls in front of the left shoulder."""
    chest = on_cloth(shoulders, np.full(3, 0.085), np.linspace(1.41, min(style.ends_m + 0.05, 1.34), 3), front=True)
    temple = head.at(1.6, 1.35)
    path = np.array(
        [temple, temple + np.array([0, 0.008, -0.06]), (0.04, 0.08, 1.47), *(chest + np.array([0.016, 0, 0]))]
    )
    widths = np.array([0.012, 0.026, 0.03, 0.03, 0.024, 0.004])[:, None]
    return sweep(path, np.array([1, 0.7, 0]), widths, widths * 0.5, 6)


def _hat(wearer: Wearer) -> list[Surface]:
    dice, head = wearer.dice("hat"), wearer.body.head
    kind = dice.weighted({"cap": 6, "bucket": 1.5, "brimmed": 1.5, "beanie": 1})
    colour = shade_of("brown", dice) * 1.25 if dice.chance(0.5) and kind == "brimmed" else accessory_colour(dice)
    canvas = Canvas(32, _GIRTH_M, (1.56, 1.76), colour)
    canvas.darken(0.03 * noise(dice.generator, 32, 16, 8))
    if kind == "cap":
        canvas.paint(canvas.oval(0, 1.67, 0.025, 0.014) * dice.chance(0.6), trim_colour(colour, dice))
    else:
        canvas.paint(canvas.box(heights=(1.634, 1.655)) * 0.7, trim_colour(colour, dice))
    material = Material(canvas, Part.HAT)
    tilt = {"cap": 0.012, "beanie": 0.028}.get(kind, 0.004)
    dome = _dome(head, _HAT_BAND_M - tilt * (1 - np.cos(head.angles)), 7)
    crown = _swollen(dome, 0.014 + 0.006 * ramp(dome[..., 2], 1.64, 1.7))
    if kind in ("bucket", "brimmed"):
        crown[1:, :, :2] += (crown[-1, :, :2] - crown[1:, :, :2]) * 0.5
    front = np.maximum(np.cos(head.angles), 0) ** 1.2
    reach_m, droop = _BRIMS[kind]
    outward = np.column_stack([ring_directions(head.angles), np.full(len(front), -droop)])
    edge = crown[-1] + outward * (reach_m * (front[:, None] if kind == "cap" else 1) + 0.002)
    points = np.concatenate(
        [crown, [crown[-1] + outward * 0.001, edge, edge - [0, 0, 0.004], dome[-1] - [0, 0, 0.004]]]
    )
    return [wrap(points, rigid(points, HEAD), material, head.angles / (2 * np.pi) + 0.5)]
