"""Shadow maps: a mesh as seen from a direction, and how much of that direction's light reaches a point."""

import math
from typing import NamedTuple

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel, signed, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import (
    COUNT,
    Lanes,
    gather,
    greater,
    lane_numbers,
    lesser,
    load,
    store,
    store_tile,
    truncate,
    where,
)
from airsim_capture.simulators.embedded.renderer.raster import (
    SAMPLES_X,
    SAMPLES_Y,
    Samples,
    fill_mesh,
    place_vertex,
    tile_start,
    transform,
)


class ShadowMap(NamedTuple):
    nearness: Floats
    """(S, S), empty along its edges. S is a multiple of 4."""
    matrix: Floats
    """(3, 4): from the world to column, row and nearness in metres."""


def cast_shadows(points: Floats, triangles: Ints, toward: Floats, side: int, margin_m: float) -> ShadowMap:
    """Look at a mesh from the unit vector `toward`, which is not vertical, with a margin all round it."""
    x, y, z = toward.tolist()
    level = math.hypot(x, y)
    axes = np.array(
        [[-y / level, x / level, 0, 0], [x * z / level, y * z / level, -level, 0], [x, y, z, 0]], np.float32
    )
    shadows = ShadowMap(np.empty((side, side), np.float32), axes)
    # No one reads the ids, so they can use the map's memory until it is written.
    samples = Samples(np.zeros(side * side, np.float32), shadows.nearness.view(np.int32).ravel())
    _draw(shadows, samples, margin_m, points, triangles, np.empty_like(points))
    return shadows


@inline
def _indices(first: int, rows: Floats) -> Lanes:
    """Flat indices of sixteen rows of three; past the end, of the last one."""
    return lesser(lane_numbers() + first, len(rows) - 1) * 3


@kernel
def _draw(
    shadows: ShadowMap, samples: Samples, margin_m: float, points: Floats, triangles: Ints, screen: Floats
) -> None:
    """Scale and shift the matrix, which holds the axes alone, until the mesh fills the map; then draw it."""
    matrix, side = shadows.matrix, len(shadows.nearness)
    low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for vertex in range(len(points)):
        x, y, z = transform(matrix, points[vertex, 0], points[vertex, 1], points[vertex, 2])
        low, high = (
            (min(low[0], x), min(low[1], y), min(low[2], z)),
            (max(high[0], x), max(high[1], y), max(high[2], z)),
        )
    for axis in range(3):
        scale = 1.0 if axis == 2 else (side - 1) / (high[axis] - low[axis] + 2 * margin_m)
        matrix[axis, 3] = margin_m - low[axis]
        for column in range(4):
            matrix[axis, column] *= scale
    for vertex in range(len(points)):
        x, y, z = transform(matrix, points[vertex, 0], points[vertex, 1], points[vertex, 2])
        place_vertex(screen, unsigned(vertex), float(x) + SAMPLES_X[0], float(y) + SAMPLES_Y[0], float(z))
    tiles = signed(0), signed(0), side // 4, side // 4
    fill_mesh(samples, tiles, signed(1), screen, triangles)
    for row in range(side // 4):
        for column in range(side // 4):
            tile = load(samples.nearness, tile_start(tiles, column, row, signed(1)))
            store_tile(shadows.nearness, 4 * (row * side + column), side, tile)


@inline
def light_reaching(shadows: ShadowMap, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """From 0 in full shadow to 1, blended over the four nearest texels."""
    across, down, own = transform(shadows.matrix, x, y, z)
    side, own = len(shadows.nearness), greater(own, 0.0)
    across, down = lesser(greater(across, 0.0), side - 1.01), lesser(greater(down, 0.0), side - 1.01)
    column, row = truncate(across), truncate(down)
    a, b = gather(shadows.nearness, row * side + column, 2)
    c, d = gather(shadows.nearness, row * side + column + side, 2)
    across, down = across - column, down - row
    above = where(a <= own, 1 - across, 0.0) + where(b <= own, across, 0.0)
    return above + (where(c <= own, 1 - across, 0.0) + where(d <= own, across, 0.0) - above) * down


@kernel
def _expose(shadows: ShadowMap, points: Floats, normals: Floats, lift_m: float, shares: Floats) -> None:
    for first in range(0, len(points), COUNT):
        (x, y, z), normal = gather(points, _indices(first, points), 3), gather(normals, _indices(first, points), 3)
        store(
            shares,
            first,
            light_reaching(shadows, x + normal[0] * lift_m, y + normal[1] * lift_m, z + normal[2] * lift_m),
        )


def exposure(shadows: ShadowMap, points: Floats, normals: Floats, lift_m: float) -> Floats:
    """The light (V,) that reaches each point, lifted off its surface so as not to shade itself."""
    shares = np.empty(len(points) + COUNT, np.float32)
    _expose(shadows, points, normals, lift_m, shares)
    return shares[: len(points)]


def ambient_occlusion(points: Floats, normals: Floats, triangles: Ints) -> Floats:
    """The share (V,) of its surroundings that each vertex of a person sees."""
    count = 14
    heights = np.linspace(0.92, -0.55, count)
    turns, level = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - heights**2)
    directions = np.stack([level * np.cos(turns), level * np.sin(turns), heights], axis=1)
    facing = np.maximum(directions.astype(np.float32) @ normals.T, 0)
    possible = facing.sum(axis=0)
    for toward, shares in zip(directions, facing, strict=True):
        shares *= exposure(cast_shadows(points, triangles, toward, 96, 0.04), points, normals, 0.014)
    return np.asarray((facing.sum(axis=0) + 0.05) / (possible + 0.05))
