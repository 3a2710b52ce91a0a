"""Visibility: for each sample, how near its surface is and the id of its triangle. A nearness of 0 is empty.

Samples are stored by tiles of 4 x 4 pixels, and within a tile by their place in the pixel. Tiles are aligned with the
whole frame, and everything is computed in its coordinates, so that a pixel is the same in any window.
"""

import math
from typing import NamedTuple

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, signed, single, stage, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import COUNT, Lanes, lane_numbers, lesser, load, store, where

SAMPLES_X = (0.375, 0.875, 0.125, 0.625)
SAMPLES_Y = (0.125, 0.375, 0.625, 0.875)
"""A rotated grid: edges near the vertical or the horizontal get four steps, not two."""

Region = tuple[int, int, int, int]
"""Left, top, right and bottom; the far edges are exclusive."""
Plane = tuple[float, float, float]
"""a, b and c of a * x + b * y + c."""


class Samples(NamedTuple):
    nearness: Floats
    ids: Ints


@inline
def tile_pixels(column: int, row: int) -> tuple[Lanes, Lanes]:
    """The top-left corners of one tile's pixels."""
    return (lane_numbers() & 3) * 1.0 + 4 * column, (lane_numbers() >> 2) * 1.0 + 4 * row


@inline
def tile_start(tiles: Region, column: int, row: int, per_pixel: int) -> int:
    return ((row - tiles[1]) * (tiles[2] - tiles[0]) + column - tiles[0]) * per_pixel * COUNT


@inline
def on_plane(plane: Plane, x: Lanes, y: Lanes) -> Lanes:
    return plane[0] * x + (plane[1] * y + plane[2])


@inline
def fill(
    samples: Samples,
    tiles: Region,
    per_pixel: int,
    box: Region,
    origin: tuple[float, float],
    planes: tuple[Plane, Plane, Plane, Plane],
    id_: int,
    tested: float,
) -> None:
    """Draw one triangle over the tiles of `box`. Its three edge functions and its nearness count from `origin`.

    With `tested` 0 rather than 1, it is painted over whatever is there, as layers of ground are.
    """
    for row in range(box[1], box[3]):
        for column in range(box[0], box[2]):
            left, top = tile_pixels(column, row)
            left, top, start = left - origin[0], top - origin[1], tile_start(tiles, column, row, per_pixel)
            for sample in range(4):
                if sample < per_pixel:
                    x, y, at = left + SAMPLES_X[sample], top + SAMPLES_Y[sample], start + sample * COUNT
                    edge = lesser(
                        lesser(on_plane(planes[0], x, y), on_plane(planes[1], x, y)), on_plane(planes[2], x, y)
                    )
                    nearness, before = on_plane(planes[3], x, y), load(samples.nearness, at)
                    seen = (edge >= 0) & (nearness > before * tested)
                    store(samples.nearness, at, where(seen, nearness, before))
                    store(samples.ids, at, where(seen, id_, load(samples.ids, at)))


@inline
def place_vertex(screen: Floats, vertex: int, x: float, y: float, nearness: float) -> None:
    """Store a projected vertex in `screen` (V, 3). A nearness of 0 drops its triangles.

    On a grid of 64ths of a pixel, small triangles' edge functions are exact, so neighbours leave no gap.
    """
    screen[vertex, 0] = math.floor(min(max(x, -1e6), 1e6) * 64 + 0.5) / 64
    screen[vertex, 1] = math.floor(min(max(y, -1e6), 1e6) * 64 + 0.5) / 64
    screen[vertex, 2] = nearness


@stage
def fill_mesh(samples: Samples, tiles: Region, per_pixel: int, screen: Floats, triangles: Ints) -> None:
    """Draw the front faces among `triangles` (T, 4): three rows of `screen`, and an id."""
    for index in range(len(triangles)):
        i, j, k = unsigned(triangles[index, 0]), unsigned(triangles[index, 1]), unsigned(triangles[index, 2])
        xi, yi, xj, yj, xk, yk = screen[i, 0], screen[i, 1], screen[j, 0], screen[j, 1], screen[k, 0], screen[k, 1]
        aj, bj, ak, bk = yi - yk, xk - xi, yj - yi, xi - xj
        area, ni, nj, nk = bj * ak - bk * aj, screen[i, 2], screen[j, 2], screen[k, 2]
        if min(area, ni, nj, nk) <= 0:
            continue
        left, top = max(int(min(xi, xj, xk)) >> 2, tiles[0]), max(int(min(yi, yj, yk)) >> 2, tiles[1])
        right, bottom = min((int(max(xi, xj, xk)) >> 2) + 1, tiles[2]), min((int(max(yi, yj, yk)) >> 2) + 1, tiles[3])
        rise_j, rise_k, zero = (nj - ni) / area, (nk - ni) / area, single(0)
        nearness = aj * rise_j + ak * rise_k, bj * rise_j + bk * rise_k, ni
        planes = (yk - yj, xj - xk, area), (aj, bj, zero), (ak, bk, zero), nearness
        fill(
            samples,
            tiles,
            per_pixel,
            (left, top, right, bottom),
            (xi, yi),
            planes,
            signed(triangles[index, 3]),
            single(1),
        )


@inline
def transform(matrix: Floats, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Apply an affine `matrix` (3, 4) to a point, or to lanes of them."""
    return (
        matrix[0, 0] * x + (matrix[0, 1] * y + (matrix[0, 2] * z + matrix[0, 3])),
        matrix[1, 0] * x + (matrix[1, 1] * y + (matrix[1, 2] * z + matrix[1, 3])),
        matrix[2, 0] * x + (matrix[2, 1] * y + (matrix[2, 2] * z + matrix[2, 3])),
    )
