"""Everything on a person is a grid of points with a texture.

Seen from outside, a grid's rows run down and its columns run to the right. A closed grid repeats its first column.
"""

from dataclasses import dataclass, replace

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Numbers
from airsim_capture.simulators.embedded.bodies.shapes import Tube, ring_directions
from airsim_capture.simulators.embedded.bodies.skeleton import MIRRORED
from airsim_capture.simulators.embedded.painting import Canvas
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.folds import Drape
from airsim_capture.simulators.protocol import Part

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


@dataclass(frozen=True, eq=False)
class Material:
    canvas: Canvas
    part: Part
    sheen: float = 0.1
    drape: Drape | None = None
    fold_depth: float = 1.0


@dataclass(frozen=True, eq=False)
class Surface:
    points: Floats
    """(R, C, 3)."""
    weights: Floats
    """(R, C, BONES)."""
    material: Material
    uv: Floats
    """(R, C, 2)."""

    def pair(self) -> list["Surface"]:
        """This surface on the left, and its mirror image on the right."""
        points, weights = self.points[:, ::-1] * [1, -1, 1], self.weights[:, ::-1][..., MIRRORED]
        return [self, Surface(points, weights, self.material, self.uv[:, ::-1])]

    def lined(self) -> list["Surface"]:
        """This surface and its inside."""
        inside = (self.points - 0.003 * normals_of(self.points))[:, ::-1]
        return [self, replace(self, points=inside, weights=self.weights[:, ::-1], uv=self.uv[:, ::-1])]


def wrap(points: Floats, weights: Floats, material: Material, across: Floats | None = None) -> Surface:
    """Wrap a canvas once round a grid, by height. `across` (C,) is each column's u; by default they are even."""
    uv = np.empty((*points.shape[:2], 2))
    uv[..., 0] = np.linspace(0, 1, points.shape[1]) if across is None else across
    uv[..., 1] = material.canvas.v(points[..., 2]).clip(0.02, 0.98)
    return Surface(points, weights, material, uv)


def arc_shares(ring: Floats) -> Floats:
    """How far (C,) round a ring (C, 3) each of its points lies, from 0 to 1."""
    lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1))])
    return np.asarray(lengths / lengths[-1])


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1))


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-24)[..., None])


def normals_of(points: Floats) -> Floats:
    closed = np.abs(points[:, 0] - points[:, -1]).max() < 1e-4
    columns = np.concatenate([points[:, [-2 if closed else 0]], points, points[:, [1 if closed else -1]]], axis=1)
    rows = np.concatenate([points[:1], points, points[-1:]])
    return unit(_cross(rows[2:] - rows[:-2], columns[:, 2:] - columns[:, :-2]))


def rows_between(top: float, bottom: float, knots: tuple[float, ...]) -> Floats:
    """Heights (N, 1) from `top` down to `bottom`, through the knots that lie well between them."""
    return np.array([top, *(z for z in knots if bottom + 0.008 < z < top - 0.008), bottom])[:, None]


def pinched(ring: Floats, share: float = 0.02, rise_m: float = 0.0) -> Floats:
    """A ring (C, 3) shrunk toward its middle, as a row (1, C, 3): a cap, or the underside of a hem."""
    middle = ring[:-1].mean(axis=0)
    return np.asarray(middle + (ring - middle) * share + [0, 0, rise_m])[None]


def hemmed(points: Floats, share: float) -> Floats:
    """Turn the last row under. A row just above it keeps the cloth's normals from bending with the turn."""
    above = points[-1] + (points[-2] - points[-1]) * 0.12
    return np.concatenate([points[:-1], above[None], points[-1:], pinched(points[-1], share, 0.004)])


def hanging(tube: Tube, from_m: float, slope: float) -> Floats:
    """Radii (R, C) of cloth that hangs from a height, and can move inward by at most `slope` metres a metre."""
    start = tube.row(from_m)
    offset = tube.centres @ ring_directions(tube.angles).T - slope * tube.heights[:, None]
    reach = tube.radii + offset
    reach[start::-1] = np.maximum.accumulate(reach[start::-1], axis=0)
    return np.asarray(reach - offset)


def folds(tube: Tube, dice: Dice, length_m: float) -> Floats:
    """Random ridges (R, C) between 0 and 1 that run down a tube for about `length_m`."""
    position = (tube.heights - tube.heights[0]) / length_m
    knots = dice.generator.random((int(position[-1]) + 2, len(tube.angles)))
    knots[:, -1] = knots[:, 0]
    row, share = position.astype(int), (position % 1)[:, None]
    return np.asarray(knots[row] * (1 - share) + knots[row + 1] * share)


def sweep(path: Floats, outward: Floats, half_width: Numbers, half_depth: Numbers, columns: int = 4) -> Floats:
    """A closed grid along a path (N, 3), whose depth lies along `outward`. The sizes may be (N, 1)."""
    along = unit(np.gradient(path, axis=0))
    sideways = unit(_cross(np.broadcast_to(outward, path.shape), along))
    turn = ring_directions(np.linspace(-np.pi, np.pi, columns + 1))
    deep, wide = (_cross(along, sideways) * half_depth)[:, None], (sideways * half_width)[:, None]
    return np.asarray(path[:, None] + deep * turn[:, :1] + wide * turn[:, 1:])


def rounded_box(half_sizes: tuple[float, float, float], squareness: float, taper: float = 0.0, rows: int = 8) -> Floats:
    """A closed grid round the origin, from a ball (0) toward a box (1), narrower at the top by `taper`."""
    power = 1 - 0.8 * squareness
    down, around = (
        ring_directions(np.linspace(1e-6, np.pi - 1e-6, rows)),
        ring_directions(np.linspace(-np.pi, np.pi, 2 * rows - 3)),
    )
    down, around = (np.sign(part.round(9)) * np.abs(part) ** power for part in (down, around))
    points = np.empty((rows, len(around), 3))
    points[..., :2] = (down[:, 1] * (1 - taper * (down[:, 0] + 1) / 2))[:, None, None] * around
    points[..., 2] = down[:, :1]
    return np.asarray(points * half_sizes)


def turned(points: Floats, angle: float) -> Floats:
    """Turn about z, from the front toward the left."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))


def on_cloth(tube: Tube, sideways: Floats, heights: Floats, front: bool) -> Floats:
    """The points (N, 3) of a trunk's front or back that lie at these y and z."""
    quarter = np.linspace(0, np.pi / 2, 7)
    rings = tube.at(heights[:, None], quarter if front else np.pi - quarter)
    forward = [np.interp(abs(y), ring[:, 1], ring[:, 0]) for y, ring in zip(sideways, rings, strict=True)]
    return np.stack([forward, sideways, heights], axis=1)
