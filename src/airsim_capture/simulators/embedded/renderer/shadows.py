"""Shadow maps: a mesh as seen from a direction, and how much of that direction's light reaches a point."""

import math
from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel, unsigned
from airsim_capture.simulators.embedded.renderer.raster import (
    ID_BITS,
    NEARNESS_UNIT,
    fill_small,
    place_vertex,
    transform,
)

_NEARNESS_PER_M = 0.1


class ShadowMap(NamedTuple):
    keys: Ints
    """(S, S), as in `raster`."""
    matrix: Floats
    """(3, 4): from the world to column, row and nearness."""


def cast_shadows(points: Floats, triangles: Ints, toward: Floats, side: int, margin_m: float) -> ShadowMap:
    """Look at a mesh from the unit vector `toward`, which is not vertical, with a margin all round it."""
    x, y, z = toward
    level = math.hypot(x, y)
    axes = np.array([[-y / level, x / level, 0], [x * z / level, y * z / level, -level], [x, y, z]])
    shadows = ShadowMap(np.zeros((side, side), np.int64), np.empty((3, 4)))
    _draw(shadows, axes, margin_m, points, triangles, np.empty((len(points), 3), np.int64))
    return shadows


@kernel
def _draw(shadows: ShadowMap, axes: Floats, margin_m: float, points: Floats, triangles: Ints, screen: Ints) -> None:
    keys, matrix = shadows
    for axis in range(3):
        low, high = np.inf, -np.inf
        for point in points:
            along = axes[axis, 0] * point[0] + axes[axis, 1] * point[1] + axes[axis, 2] * point[2]
            low, high = min(low, along - margin_m), max(high, along + margin_m)
        scale = _NEARNESS_PER_M if axis == 2 else (len(keys) - 1) / (high - low)
        for column in range(3):
            matrix[axis, column] = axes[axis, column] * scale
        matrix[axis, 3] = -low * scale
    for vertex in range(len(points)):
        x, y, nearness = transform(matrix, float(points[vertex, 0]), float(points[vertex, 1]), float(points[vertex, 2]))
        place_vertex(screen, vertex, x, y, nearness)
    zero = np.int64(0)  # A literal would compile `fill_small` a second time.
    fill_small(keys, (zero, zero, len(keys), len(keys)), screen, triangles, zero, len(triangles), zero)


@inline
def light_reaching(keys: Ints, matrix: Floats, x: float, y: float, z: float) -> float:
    """From 0 in full shadow to 1, blended over the four nearest texels."""
    across, down, nearness = transform(matrix, x, y, z)
    if not (min(across, down) >= 0 and max(across, down) < len(keys) - 1):
        return 1.0
    column, row = int(across), int(down)
    own = int(max(nearness, 0.0) * NEARNESS_UNIT) << ID_BITS
    upper, lower, left, right = unsigned(row), unsigned(row + 1), unsigned(column), unsigned(column + 1)
    a, b, c, d = keys[upper, left], keys[upper, right], keys[lower, left], keys[lower, right]
    if max(a, b, c, d) <= own:
        return 1.0
    across, down = across - column, down - row
    above, below = (a <= own) * (1 - across) + (b <= own) * across, (c <= own) * (1 - across) + (d <= own) * across
    return float(above * (1 - down) + below * down)


@kernel
def expose(shadows: ShadowMap, points: Floats, normals: Floats, lift_m: float, shares: Floats) -> None:
    """Scale `shares` (V,) by the light that reaches each point, lifted off its surface so as not to shade itself."""
    keys, matrix = shadows
    for vertex in range(len(points)):
        point, normal = points[vertex], normals[vertex]
        x, y, z = point[0] + normal[0] * lift_m, point[1] + normal[1] * lift_m, point[2] + normal[2] * lift_m
        shares[vertex] *= light_reaching(keys, matrix, x, y, z)


def ambient_occlusion(points: Floats, normals: Floats, triangles: Ints) -> Floats:
    """The share (V,) of its surroundings that each vertex of a person sees."""
    count = 14
    heights = np.linspace(0.92, -0.55, count)
    turns, level = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - heights**2)
    directions = np.stack([level * np.cos(turns), level * np.sin(turns), heights], axis=1)
    facing = np.maximum(directions.astype(np.float32) @ normals.T, 0)
    possible = facing.sum(axis=0)
    for toward, shares in zip(directions, facing, strict=True):
        expose(cast_shadows(points, triangles, toward, 96, 0.03), points, normals, 0.014, shares)
    return np.asarray((facing.sum(axis=0) + 0.05) / (possible + 0.05))
