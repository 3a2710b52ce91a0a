"""What each sample of a window sees.

A `view` (7, 4) holds the projection to homogeneous sample coordinates in rows 0-2, and in rows 3-5 the way back:
the world point at depth d behind sample (x, y) is rows 3-5 times (d * x, d * y, d, 1). `view[6, 0]` is the width of
a pixel at a depth of one metre.
"""

import math

import numpy as np

from airsim_capture.geometry.camera import NEAR_M
from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.inputs import FIRST_PERSON_ID, Crowd, Scenery, Workspace
from airsim_capture.simulators.embedded.renderer.jit import inline, stage, unsigned
from airsim_capture.simulators.embedded.renderer.lighting import FOOTPRINT_BITS, brightness, facing_sun
from airsim_capture.simulators.embedded.renderer.raster import (
    Plane,
    Region,
    fill_large,
    fill_small,
    place_vertex,
    transform,
)
from airsim_capture.simulators.embedded.renderer.textures import sample

NEARNESS, U, V, FACTOR, SHADED, SUNLIT = range(0, 18, 3)
"""Columns of `Workspace.planes`: four planes over the screen, each divided by depth, then two colours."""

CLEARING_RADIUS_M = 2.5


@stage
def sphere_in_view(view: Floats, region: Region, sphere: Floats) -> bool:
    centre = transform(view, sphere[0], sphere[1], sphere[2])
    if centre[2] < -sphere[3]:
        return False
    for side in range(4):
        axis, edge = side & 1, region[side] - (side < 2)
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


@stage
def _draw_face(view: Floats, region: Region, town: Scenery, face: int, upright: int, work: Workspace) -> bool:
    corners, normal, planes = town.corners[face], town.faces[face], work.planes[face]
    height = 0.0
    for axis in range(3):
        height += (view[3 + axis, 3] - corners[0, axis]) * normal[axis]
    if height < 0.02:
        return False
    p = transform(view, corners[0, 0], corners[0, 1], corners[0, 2])
    q = transform(view, corners[1, 0], corners[1, 1], corners[1, 2])
    r = transform(view, corners[2, 0], corners[2, 1], corners[2, 2])
    left, top, right, bottom = region
    if _all_outside(p, q, r, 0, left, right) or _all_outside(p, q, r, 1, top, bottom):
        return False
    if min(p[2], q[2], r[2]) > NEAR_M:
        top = max(top, math.floor(min(p[1] / p[2], q[1] / q[2], r[1] / r[2])))
        bottom = min(bottom, math.ceil(max(p[1] / p[2], q[1] / q[2], r[1] / r[2])) + 1)
    edges = _cross(q, r), _cross(r, p), _cross(p, q)
    scale = 1 / (edges[0][0] * p[0] + edges[0][1] * p[1] + edges[0][2] * p[2])
    for term in range(3):
        a, b, c = edges[0][term] * scale, edges[1][term] * scale, edges[2][term] * scale
        planes[NEARNESS + term] = a + b + c
        for value in range(3):
            column = 3 + value
            planes[U + 3 * value + term] = a * corners[0, column] + b * corners[1, column] + c * corners[2, column]
    fill_large(work.keys, region, (top, bottom), edges, (planes[0], planes[1], planes[2]), face + 1, -upright)
    return True


@stage
def set_up_town(view: Floats, region: Region, town: Scenery, palette: Floats, work: Workspace) -> None:
    """Draw the town's keys, and leave each drawn triangle's planes and colours in the workspace."""
    for index in range(len(town.objects)):
        upright, sphere = town.objects[index, 2], town.spheres[index]
        if not sphere_in_view(view, region, sphere) or (upright and _hides_stage(view, sphere)):
            continue
        for face in range(town.objects[index, 0], town.objects[index, 1]):
            if _draw_face(view, region, town, face, upright, work):
                normal = town.faces[face]
                sunlight = max(facing_sun(palette, normal[0], normal[1], normal[2]), 0.0)
                for channel in range(3):
                    tint = town.faces[face, 3 + channel]
                    work.planes[face, SHADED + channel] = tint * brightness(palette, channel, normal[2], 1.0, 0.0)
                    work.planes[face, SUNLIT + channel] = tint * brightness(palette, channel, normal[2], 1.0, sunlight)


@stage
def draw_person(view: Floats, region: Region, crowd: Crowd, person: int, work: Workspace) -> int:
    """Add a person to the keys. Returns how many samples they would cover with nothing in the way."""
    points, screen, keys, layer, ranges = crowd.points, work.screen, work.keys, work.layer, crowd.ranges
    left, top, right, bottom = region
    x0, y0, x1, y1 = right << 8, bottom << 8, left << 8, top << 8
    for index in range(ranges[person, 0], ranges[person + 1, 0]):
        vertex = unsigned(index)
        x, y, depth = transform(view, float(points[vertex, 0]), float(points[vertex, 1]), float(points[vertex, 2]))
        nearness = 1 / depth if depth > NEAR_M else 0.0
        place_vertex(screen, vertex, x * nearness, y * nearness, nearness)
        x0, x1 = min(x0, screen[vertex, 0]), max(x1, screen[vertex, 0])
        y0, y1 = min(y0, screen[vertex, 1]), max(y1, screen[vertex, 1])
    fill_small(
        layer, region, screen, crowd.triangles, ranges[person, 1], ranges[person + 1, 1], np.int64(FIRST_PERSON_ID)
    )
    covered = 0
    for row in range(max(y0 >> 8, top) - top, min((y1 >> 8) + 1, bottom) - top):
        for column in range(max(x0 >> 8, left) - left, min((x1 >> 8) + 1, right) - left):
            at = unsigned(row), unsigned(column)
            covered += layer[at] > 0
            keys[at] = max(keys[at], layer[at])
            layer[at] = 0
    return covered


@stage
def dim_ground(view: Floats, region: Region, footprint: Floats, texels: Ints, dimming: Floats) -> None:
    """Darken the pixels whose ground lies in one person's shadow."""
    left, top, right, bottom = region
    x0, y0, x1, y1, behind = np.inf, np.inf, -np.inf, -np.inf, 0
    for corner in range(2, 6):
        x, y, depth = transform(view, footprint[corner, 0], footprint[corner, 1], footprint[corner, 2])
        behind += depth < NEAR_M
        x0, y0, x1, y1 = min(x0, x / depth), min(y0, y / depth), max(x1, x / depth), max(y1, y / depth)
    if behind == 4:
        return
    if behind:
        x0, y0, x1, y1 = -np.inf, -np.inf, np.inf, np.inf
    drop, pixel = footprint[2, 2] - view[5, 3], view[6, 0] * footprint[6, 0] / (1 << FOOTPRINT_BITS)
    for row in range(int(min(max(y0, top), bottom) - top) // 2, int(max(min(y1 + 2, bottom), top) - top) // 2):
        y = top + 2 * row + 0.5
        for column in range(int(min(max(x0, left), right) - left) // 2, int(max(min(x1 + 2, right), left) - left) // 2):
            x = left + 2 * column + 0.5
            depth = drop / (view[5, 0] * x + view[5, 1] * y + view[5, 2])
            east = view[3, 3] + depth * (view[3, 0] * x + view[3, 1] * y + view[3, 2])
            north = view[4, 3] + depth * (view[4, 0] * x + view[4, 1] * y + view[4, 2])
            u = footprint[0, 0] * east + footprint[0, 1] * north + footprint[0, 2]
            v = footprint[1, 0] * east + footprint[1, 1] * north + footprint[1, 2]
            if depth > 0 and min(u, v) > 0 and max(u, v) < 1:
                sun, sky, _ = sample(texels, 0, FOOTPRINT_BITS, u, v, (depth * pixel) ** 2)
                dimming[unsigned(row), unsigned(column), 0] *= 1 - sun * (1 / 255)
                dimming[unsigned(row), unsigned(column), 1] *= 1 - sky * (0.6 / 255)
