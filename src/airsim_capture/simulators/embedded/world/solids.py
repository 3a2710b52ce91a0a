"""Simple solids, gathered into the arrays that the renderer draws."""

from functools import cache
from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.inputs import Scenery
from airsim_capture.simulators.embedded.renderer.textures import Atlas, pack_atlas
from airsim_capture.simulators.embedded.world.materials import TEXTURES

Solid = tuple[Floats, str, int]
"""Triangles (T, 3, 3), counter-clockwise from outside, with the name of a texture and a colour as 0xRRGGBB."""
Rectangle = tuple[float, float, float, float]
"""Least x, least y, greatest x and greatest y."""

_HALVES = [[0, 1, 2], [0, 2, 3]]
_SQUARE = np.array([(1.0, -1), (1, 1), (-1, 1), (-1, -1)])


class Faces(NamedTuple):
    """As in `Scenery`."""

    corners: Floats
    faces: Floats
    textures: Ints


def patch(area: Rectangle) -> Floats:
    west, south, east, north = area
    return np.array([(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0)], float)[_HALVES]


@cache
def _stack_triangles(levels: int, sides: int) -> np.typing.NDArray[np.intp]:
    """The walls between rings, then a lid on the last."""
    walls = [
        np.array([side, (side + 1) % sides, sides + (side + 1) % sides, sides + side])[_HALVES] + level * sides
        for level in range(levels - 1)
        for side in range(sides)
    ]
    lid = np.array([(0, side, side + 1) for side in range(1, sides - 1)]) + (levels - 1) * sides
    return np.concatenate([*walls, lid])


def stack(outline: Floats, middle: tuple[float, float], levels: list[tuple[float, float, float]]) -> Floats:
    """A solid whose outline (N, 2) is scaled in x and y at each (height, x, y) of `levels`, from the bottom up."""
    sizes = np.array(levels)
    rings = np.empty((len(levels), len(outline), 3))
    rings[..., :2], rings[..., 2] = outline * sizes[:, None, 1:] + middle, sizes[:, :1]
    return rings.reshape(-1, 3)[_stack_triangles(len(levels), len(outline))]


def block(
    middle: tuple[float, float], half_sizes: tuple[float, float], low: float, high: float, top: float = 1.0
) -> Floats:
    """A box without a floor, whose top may be smaller by a factor."""
    return stack(_SQUARE, middle, [(low, *half_sizes), (high, half_sizes[0] * top, half_sizes[1] * top)])


def lathe(middle: tuple[float, float], profile: list[tuple[float, float]], sides: int = 7) -> Floats:
    """A round solid, from (height, radius) pairs."""
    turns = np.arange(sides) * 2 * np.pi / sides
    return stack(np.stack([np.cos(turns), np.sin(turns)], axis=1), middle, [(z, r, r) for z, r in profile])


def tubes(starts: Floats, ends: Floats, radius_m: float) -> Floats:
    """Open three-sided rods between points (N, 3)."""
    along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
    across = np.cross(along, (0.123, 0.985, 0.121))  # Any direction that no rod takes.
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    turns = np.arange(3)[:, None] * 2 * np.pi / 3
    rings = radius_m * (across[:, None] * np.cos(turns) + np.cross(along, across)[:, None] * np.sin(turns))
    points = np.concatenate([starts[:, None] + rings, ends[:, None] + rings], axis=1)
    return np.asarray(points[:, _stack_triangles(2, 3)[:-1]].reshape(-1, 3, 3))


@cache
def _atlas() -> Atlas:
    return pack_atlas([paint(np.random.default_rng(index)) for index, (_, paint) in enumerate(TEXTURES.values())])


def faces_of(solids: list[Solid]) -> Faces:
    counts = [len(triangles) for triangles, _, _ in solids]
    points = np.concatenate([triangles for triangles, _, _ in solids])
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    names = list(TEXTURES)
    textures = np.repeat([names.index(name) for _, name, _ in solids], counts)
    # Textures are painted at 0.8 of white, which leaves room for their highlights.
    tints = np.repeat([(code >> 16, code >> 8 & 255, code & 255) for _, _, code in solids], counts, axis=0) / 255 / 0.8
    uv = _unwrap(points, normals) / np.array([TEXTURES[name][0] for name in names])[textures, None]
    factors = np.where(points[..., 2] < 0.01, 0.8, 1.0)  # Walls darken toward their feet.
    corners = np.concatenate([points, uv, factors[..., None]], axis=2)
    return Faces(corners, np.hstack([normals, tints]), _atlas().table[textures])


def gather(ground: list[Solid], objects: list[list[Solid]]) -> Scenery:
    """Ground is painted in the order given. Each object is culled, or cleared from the stage, as a whole."""
    groups = [[layer] for layer in ground] + objects
    faces = faces_of([solid for group in groups for solid in group])
    ends = np.cumsum([sum(len(triangles) for triangles, _, _ in group) for group in groups])
    starts, points = np.concatenate([[0], ends[:-1]]), faces.corners[..., :3]
    low, high = np.minimum.reduceat(points.min(axis=1), starts), np.maximum.reduceat(points.max(axis=1), starts)
    return Scenery(
        *faces,
        texels=_atlas().texels,
        spheres=np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2]),
        objects=np.column_stack([starts, ends]),
        ground_faces=int(ends[len(ground) - 1]),
        fixed_objects=len(groups),
    )


def _unwrap(points: Floats, normals: Floats) -> Floats:
    """Texture coordinates (T, 3, 2) in metres: from above on level faces, and from the side on the others."""
    x, y, z = points.transpose(2, 0, 1)
    level, along_y = np.abs(normals[:, 2:]) > 0.75, np.abs(normals[:, :1]) > np.abs(normals[:, 1:2])
    return np.stack([np.where(along_y & ~level, y, x), np.where(level, y, -z)], axis=2)
