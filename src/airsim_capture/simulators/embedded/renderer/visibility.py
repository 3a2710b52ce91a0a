"""What each sample of a block of tiles sees.

A `view` (7, 4) holds the projection to homogeneous pixel coordinates in rows 0-2, and in rows 3-5 the way back:
the world point at depth d behind (x, y) is rows 3-5 times (d * x, d * y, d, 1). `view[6, 0]` is the width of a pixel
at a depth of one metre.
"""

import numpy as np

from airsim_capture.geometry.camera import NEAR_M
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.renderer.inputs import TRIANGLE_BITS, Crowd, Scenery, Workspace
from airsim_capture.simulators.embedded.renderer.jit import inline, signed, single, stage, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import COUNT, Lanes, load, store, total, where
from airsim_capture.simulators.embedded.renderer.lighting import brightness, facing_sun
from airsim_capture.simulators.embedded.renderer.raster import (
    Plane,
    Region,
    Samples,
    fill,
    fill_mesh,
    place_vertex,
    tile_pixels,
    tile_start,
    transform,
)

NEARNESS, U, V, FACTOR, SHADED, SUNLIT = range(6)
"""Rows of a triangle's `Workspace.planes`: four planes over the screen, each divided by depth, then two colours."""

CLEARING_RADIUS_M = 2.5
_GROUND_GIVES_WAY = 0.99
"""Soles touch the ground, and rounding must not sink them into it."""


@inline
def sphere_in_view(view: Floats, tiles: Region, sphere: Floats) -> bool:
    centre = transform(view, sphere[0], sphere[1], sphere[2])
    if centre[2] < -sphere[3]:
        return False
    for side in range(4):
        axis, edge = side & 1, 4 * tiles[side]
        a, b, c = (
            view[axis, 0] - edge * view[2, 0],
            view[axis, 1] - edge * view[2, 1],
            view[axis, 2] - edge * view[2, 2],
        )
        outside = (centre[axis] - edge * centre[2]) * (-1 if side < 2 else 1)
        if outside > 0 and outside * outside > sphere[3] ** 2 * (a * a + b * b + c * c):
            return False
    return True


@inline
def _hides_stage(view: Floats, sphere: Floats) -> bool:
    """Whether the camera is aimed at the stage, at the origin, and this object is in the way."""
    eye_x, eye_y, eye_z = view[3, 3], view[4, 3], view[5, 3]
    ahead_x, ahead_y, ahead_z = view[2, 0], view[2, 1], view[2, 2]
    reach = (0.8 - eye_z) * ahead_z - eye_x * ahead_x - eye_y * ahead_y
    if (eye_x + reach * ahead_x) ** 2 + (eye_y + reach * ahead_y) ** 2 + (eye_z + reach * ahead_z - 0.8) ** 2 > 1:
        return False
    x, y, z = sphere[0] - eye_x, sphere[1] - eye_y, sphere[2] - eye_z
    along = min(max(x * ahead_x + y * ahead_y + z * ahead_z, 0.0), reach)
    gap = (x - along * ahead_x) ** 2 + (y - along * ahead_y) ** 2 + (z - along * ahead_z) ** 2
    return bool(reach > 0 and gap < (sphere[3] + CLEARING_RADIUS_M) ** 2)


@inline
def _cross(p: Plane, q: Plane) -> Plane:
    return p[2] * q[1] - p[1] * q[2], p[0] * q[2] - p[2] * q[0], p[1] * q[0] - p[0] * q[1]


@inline
def _all_outside(p: Plane, q: Plane, r: Plane, axis: int, low: int, high: int) -> bool:
    before = max(p[axis] - low * p[2], q[axis] - low * q[2], r[axis] - low * r[2]) < 0
    return before or min(p[axis] - high * p[2], q[axis] - high * q[2], r[axis] - high * r[2]) > 0


@inline
def _narrow(edge: Plane, row: int, low: float, high: float) -> tuple[float, float]:
    """Narrow a row of tiles to the pixels where the edge function may not be negative."""
    rest = edge[1] * (4 * row + 4 * (edge[1] > 0)) + edge[2]
    if edge[0] > 0:
        return max(low, -rest / edge[0]), high
    if edge[0] < 0:
        return low, min(high, -rest / edge[0])
    return low, high if rest >= 0 else -np.inf


@inline
def _singles(plane: Plane) -> Plane:
    return single(plane[0]), single(plane[1]), single(plane[2])


@stage
def _draw_face(
    view: Floats, tiles: Region, corners: Floats, planes: Floats, samples: Samples, id_: int, upright: int
) -> bool:
    """Homogeneous edge functions need no clipping, even where the triangle passes behind the camera."""
    p = transform(view, corners[0, 0], corners[0, 1], corners[0, 2])
    q = transform(view, corners[1, 0], corners[1, 1], corners[1, 2])
    r = transform(view, corners[2, 0], corners[2, 1], corners[2, 2])
    left, top, right, bottom = tiles
    edges = _cross(q, r), _cross(r, p), _cross(p, q)
    volume = edges[0][0] * p[0] + edges[0][1] * p[1] + edges[0][2] * p[2]
    if (
        volume <= 0
        or _all_outside(p, q, r, signed(0), 4 * left, 4 * right)
        or _all_outside(p, q, r, signed(1), 4 * top, 4 * bottom)
    ):
        return False
    if min(p[2], q[2], r[2]) > NEAR_M:
        top = max(top, int(min(p[1] / p[2], q[1] / q[2], r[1] / r[2])) >> 2)
        bottom = min(bottom, (int(max(p[1] / p[2], q[1] / q[2], r[1] / r[2])) >> 2) + 1)
    for term in range(3):
        a, b, c = edges[0][term] / volume, edges[1][term] / volume, edges[2][term] / volume
        planes[NEARNESS, term] = a + b + c
        for value in range(3):
            planes[U + value, term] = a * corners[0, 3 + value] + b * corners[1, 3 + value] + c * corners[2, 3 + value]
    rounded = _singles(edges[0]), _singles(edges[1]), _singles(edges[2]), (planes[0, 0], planes[0, 1], planes[0, 2])
    for row in range(top, bottom):
        low, high = 4.0 * left, 4.0 * right - 0.01
        for edge in edges:
            low, high = _narrow(edge, row, low, high)
        if low <= high:
            box = int(low) >> 2, row, (int(high) >> 2) + 1, row + 1
            fill(samples, tiles, signed(4), box, (single(0), single(0)), rounded, id_, single(upright))
    return True


@stage
def draw_town(tiles: Region, town: Scenery, palette: Floats, work: Workspace) -> None:
    """Draw the town's samples, and leave each drawn triangle's planes and colours in the workspace."""
    view = work.camera
    for index in range(len(town.objects)):
        upright, sphere = town.objects[index, 0] >= town.ground_faces, town.spheres[index]
        if not sphere_in_view(view, tiles, sphere) or (
            upright and index < town.fixed_objects and _hides_stage(view, sphere)
        ):
            continue
        for face in range(town.objects[index, 0], town.objects[index, 1]):
            planes, normal = work.planes[face], town.faces[face]
            if _draw_face(view, tiles, town.corners[face], planes, work.samples, face + 1 << TRIANGLE_BITS, upright):
                sunlight = max(facing_sun(palette, normal[0], normal[1], normal[2]), 0.0)
                for channel in range(3):
                    tint = town.faces[face, 3 + channel]
                    planes[SHADED, channel] = tint * brightness(palette, channel, normal[2], 1.0, 0.0)
                    planes[SUNLIT, channel] = tint * brightness(palette, channel, normal[2], 1.0, sunlight)


@inline
def in_window(window: Region, x: Lanes, y: Lanes) -> Lanes:
    return (x >= window[0]) & (y >= window[1]) & (x < window[2]) & (y < window[3])


@stage
def draw_person(tiles: Region, window: Region, ground_faces: int, crowd: Crowd, person: int, work: Workspace) -> int:
    """Add a person to the samples. Returns how many of the window's they would cover with nothing in the way."""
    points, ranges, samples, alone = crowd.points, crowd.ranges, work.samples, work.alone
    left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
    for index in range(ranges[person, 0], ranges[person + 1, 0]):
        vertex = unsigned(index)
        x, y, depth = transform(
            work.camera, float(points[vertex, 0]), float(points[vertex, 1]), float(points[vertex, 2])
        )
        nearness = 1 / depth if depth > NEAR_M else 0.0
        x, y = x * nearness, y * nearness
        place_vertex(work.screen, vertex, x, y, nearness)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    fill_mesh(alone, tiles, signed(4), work.screen, crowd.triangles[ranges[person, 1] : ranges[person + 1, 1]])
    covered = 0
    for row in range(max(int(top) - 1 >> 2, tiles[1]), min((int(bottom) + 1 >> 2) + 1, tiles[3])):
        for column in range(max(int(left) - 1 >> 2, tiles[0]), min((int(right) + 1 >> 2) + 1, tiles[2])):
            x, y = tile_pixels(column, row)
            start, count = tile_start(tiles, column, row, signed(4)), where(x < 0, 0, 0)
            for at in range(start, start + 4 * COUNT, COUNT):
                own, others, ids = load(alone.nearness, at), load(samples.nearness, at), load(samples.ids, at)
                seen = own > where(ids >> TRIANGLE_BITS > ground_faces, others, others * _GROUND_GIVES_WAY)
                store(samples.ids, at, where(seen, load(alone.ids, at), ids))
                store(samples.nearness, at, where(seen, own, others))
                store(alone.nearness, at, 0.0)
                count += own > 0
            covered += total(where(in_window(window, x, y), count, 0))
    return covered
