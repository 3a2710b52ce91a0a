"""Visibility. Each sample holds one 64-bit key: how near its surface is, then the id of the triangle.

The nearest surface is therefore the largest key, and 0 is empty. Keys are found in whole-frame coordinates with
integer steps, so that they do not depend on the window. Whole coordinates are the centres of samples.
"""

import math

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, stage, unsigned

ID_BITS = 22
ID_MASK = (1 << ID_BITS) - 1
NEARNESS_UNIT = float(1 << 34)
"""Nearness is 1 / depth in a camera's view. It must lie between 0 and 127."""

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in samples; the far edges are exclusive."""
Plane = tuple[float, float, float]
"""a, b and c of a * x + b * y + c."""


@inline
def place_vertex(screen: Ints, vertex: int, x: float, y: float, nearness: float) -> None:
    """Store a projected vertex in `screen` (V, 3), in 256ths of a sample. A nearness of 0 drops its triangles."""
    screen[vertex, 0] = int(min(max(x, -2e6), 2e6) * 256)
    screen[vertex, 1] = int(min(max(y, -2e6), 2e6) * 256)
    screen[vertex, 2] = int(nearness * NEARNESS_UNIT)


@stage
def fill_small(keys: Ints, region: Region, screen: Ints, triangles: Ints, first: int, end: int, id_offset: int) -> None:
    """Draw the front faces among `triangles[first:end]` into `keys` (H, W), which covers `region`."""
    left, top, right, bottom = region
    for triangle in range(first, end):
        index = unsigned(triangle)
        i, j, k = unsigned(triangles[index, 0]), unsigned(triangles[index, 1]), unsigned(triangles[index, 2])
        xi, yi, xj, yj, xk, yk = screen[i, 0], screen[i, 1], screen[j, 0], screen[j, 1], screen[k, 0], screen[k, 1]
        area = (xk - xi) * (yj - yi) - (xj - xi) * (yk - yi)
        corner_x, corner_y = min(xi, xj, xk) + 255 >> 8, min(yi, yj, yk) + 255 >> 8
        x0, x1 = max(corner_x, left), min((max(xi, xj, xk) >> 8) + 1, right)
        y0, y1 = max(corner_y, top), min((max(yi, yj, yk) >> 8) + 1, bottom)
        ni, nj, nk = screen[i, 2], screen[j, 2], screen[k, 2]
        if min(area, x1 - x0, y1 - y0, ni, nj, nk) <= 0:
            continue
        ai, bi, aj, bj, ak, bk = yk - yj, xj - xk, yi - yk, xk - xi, yj - yi, xi - xj
        slope_x = (aj * float(nj - ni) + ak * float(nk - ni)) / area
        slope_y = (bj * float(nj - ni) + bk * float(nk - ni)) / area
        step_x, step_y = int(slope_x * 256), int(slope_y * 256)
        nearness = ni + int(slope_x * ((corner_x << 8) - xi) + slope_y * ((corner_y << 8) - yi))
        row_key = (nearness + step_x * (x0 - corner_x) + step_y * (y0 - corner_y) << ID_BITS) + id_offset + triangle
        row_j = aj * ((x0 << 8) - xi) + bj * ((y0 << 8) - yi)
        row_k = ak * ((x0 << 8) - xi) + bk * ((y0 << 8) - yi)
        row_i = area - row_j - row_k
        for y in range(y0 - top, y1 - top):
            edge_i, edge_j, edge_k, key = row_i, row_j, row_k, row_key
            for x in range(x0 - left, x1 - left):
                at = unsigned(y), unsigned(x)
                keys[at] = max(keys[at], key & ~((edge_i | edge_j | edge_k) >> 63))
                edge_i, edge_j, edge_k = edge_i + (ai << 8), edge_j + (aj << 8), edge_k + (ak << 8)
                key += step_x << ID_BITS
            row_i, row_j, row_k = row_i + (bi << 8), row_j + (bj << 8), row_k + (bk << 8)
            row_key += step_y << ID_BITS


@inline
def _narrow(edge: Plane, y: int, low: float, high: float) -> tuple[float, float]:
    """Narrow a row's span to where the edge function is not negative."""
    rest = edge[1] * y + edge[2]
    if edge[0] > 0:
        return max(low, -rest / edge[0]), high
    if edge[0] < 0:
        return low, min(high, -rest / edge[0])
    return low, high if rest >= 0 else -np.inf


@stage
def fill_large(
    keys: Ints,
    region: Region,
    rows: tuple[int, int],
    edges: tuple[Plane, Plane, Plane],
    near: Plane,
    id_: int,
    floor: int,
) -> None:
    """Draw one triangle from homogeneous edge functions, which need no clipping behind the camera.

    Keys already there survive if larger, unless `floor` is 0: then they are painted over, as layers of ground are.
    """
    left, top, right, _ = region
    step = int(near[0] * NEARNESS_UNIT) << ID_BITS
    for y in range(rows[0], rows[1]):
        low, high = _narrow(edges[0], y, float(left), right - 1.0)
        low, high = _narrow(edges[1], y, low, high)
        low, high = _narrow(edges[2], y, low, high)
        if low <= high:
            start = (int((near[1] * y + near[2]) * NEARNESS_UNIT) << ID_BITS) + step * left + id_
            row = keys[unsigned(y - top)]
            for x in range(math.ceil(low) - left, math.floor(high) + 1 - left):
                row[unsigned(x)] = max(row[unsigned(x)] & floor, start + step * x)


@stage
def clear(keys: Ints) -> None:
    for y in range(keys.shape[0]):
        for x in range(keys.shape[1]):
            keys[y, x] = 0


@inline
def transform(matrix: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Apply an affine `matrix` (3, 4) to a point."""
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )
