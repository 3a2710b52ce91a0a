"""From keys to pixels. Each surface in a pixel is shaded once, at the middle of the samples that see it."""

import math

import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.renderer.inputs import (
    FIRST_PERSON_ID,
    Crowd,
    Daylight,
    Layers,
    Scenery,
    Workspace,
)
from airsim_capture.simulators.embedded.renderer.jit import inline, stage, unsigned
from airsim_capture.simulators.embedded.renderer.lighting import HORIZON, ZENITH
from airsim_capture.simulators.embedded.renderer.raster import ID_MASK, NEARNESS_UNIT, Region
from airsim_capture.simulators.embedded.renderer.shadows import light_reaching
from airsim_capture.simulators.embedded.renderer.textures import sample
from airsim_capture.simulators.embedded.renderer.visibility import FACTOR, NEARNESS, SHADED, SUNLIT, U, V

Shade = tuple[float, float, float, float]
"""Red, green, blue and depth."""

HAZE_START_M, HAZE_HALF_M = 60.0, 900.0


@inline
def _on_plane(planes: Floats, row: int, column: int, x: float, y: float) -> float:
    return float(planes[row, column] * x + (planes[row, column + 1] * y + planes[row, column + 2]))


@inline
def _shade_sky(view: Floats, palette: Floats, x: float, y: float) -> Shade:
    east, north, up = _on_plane(view, 3, 0, x, y), _on_plane(view, 4, 0, x, y), _on_plane(view, 5, 0, x, y)
    height = max(up, 0.0) / math.sqrt(east * east + north * north + up * up)
    share = 1.3 * height / (height + 0.3)
    red = palette[HORIZON, 0] + (palette[ZENITH, 0] - palette[HORIZON, 0]) * share
    green = palette[HORIZON, 1] + (palette[ZENITH, 1] - palette[HORIZON, 1]) * share
    return red, green, palette[HORIZON, 2] + (palette[ZENITH, 2] - palette[HORIZON, 2]) * share, np.inf


@inline
def _shade_town(
    view: Floats, town: Scenery, light: Daylight, planes: Floats, face: int, x: float, y: float, sun: float, sky: float
) -> Shade:
    depth = 1 / max(_on_plane(planes, face, NEARNESS, x, y), 1e-6)
    u, v = _on_plane(planes, face, U, x, y) * depth, _on_plane(planes, face, V, x, y) * depth
    across = (planes[face, U] - u * planes[face, 0]) ** 2 + (planes[face, V] - v * planes[face, 0]) ** 2
    down = (planes[face, U + 1] - u * planes[face, 1]) ** 2 + (planes[face, V + 1] - v * planes[face, 1]) ** 2
    footprint = (across + down) * depth * depth * 1.6
    red, green, blue = sample(town.texels, town.textures[face, 0], town.textures[face, 1], u, v, footprint)
    upward = town.faces[face, 2]
    east = view[3, 3] + depth * _on_plane(view, 3, 0, x, y) + 0.45 * town.faces[face, 0]
    north = view[4, 3] + depth * _on_plane(view, 4, 0, x, y) + 0.45 * town.faces[face, 1]
    up = view[5, 3] + depth * _on_plane(view, 5, 0, x, y)
    if up > 0.01:
        sun, sky, up = 1.0, 1.0, up + 0.45 * upward
    sun *= light_reaching(light.shadow_keys, light.shadow_matrix, east, north, up)
    sky *= _on_plane(planes, face, FACTOR, x, y) * depth
    sun, shade = sun * sky, (1 - sun) * sky
    red *= planes[face, SUNLIT] * sun + planes[face, SHADED] * shade
    green *= planes[face, SUNLIT + 1] * sun + planes[face, SHADED + 1] * shade
    blue *= planes[face, SUNLIT + 2] * sun + planes[face, SHADED + 2] * shade
    if depth > HAZE_START_M:
        haze, palette = (depth - HAZE_START_M) / (depth + HAZE_HALF_M), light.palette
        red += (palette[HORIZON, 0] - red) * haze
        green += (palette[HORIZON, 1] - green) * haze
        blue += (palette[HORIZON, 2] - blue) * haze
    return red, green, blue, depth


@inline
def _shade_person(view: Floats, crowd: Crowd, work: Workspace, key: int, x: float, y: float) -> Shade:
    """People's triangles are so small that interpolating across the screen is as good as across the surface."""
    triangle = unsigned((key & ID_MASK) - FIRST_PERSON_ID)
    triangles, screen, vertices, materials = crowd.triangles, work.screen, crowd.vertices, crowd.materials
    i, j, k = unsigned(triangles[triangle, 0]), unsigned(triangles[triangle, 1]), unsigned(triangles[triangle, 2])
    at_x, at_y = int(x * 256), int(y * 256)
    xi, yi, xj, yj = screen[i, 0] - at_x, screen[i, 1] - at_y, screen[j, 0] - at_x, screen[j, 1] - at_y
    xk, yk = screen[k, 0] - at_x, screen[k, 1] - at_y
    a, b, c = float(max(xk * yj - xj * yk, 0)), float(max(xi * yk - xk * yi, 0)), float(max(xj * yi - xi * yj, 0))
    scale = 1 / (a + b + c)
    a, b, c = a * scale, b * scale, c * scale
    depth = NEARNESS_UNIT / (a * screen[i, 2] + b * screen[j, 2] + c * screen[k, 2])
    u = a * vertices[i, 0] + b * vertices[j, 0] + c * vertices[k, 0]
    v = a * vertices[i, 1] + b * vertices[j, 1] + c * vertices[k, 1]
    material = unsigned(triangles[triangle, 3])
    width = depth * view[6, 0] * 1000 / materials[material, 2]
    red, green, blue = sample(crowd.texels, materials[material, 0], materials[material, 1], u, v, width * width)
    red *= a * vertices[i, 2] + b * vertices[j, 2] + c * vertices[k, 2]
    green *= a * vertices[i, 3] + b * vertices[j, 3] + c * vertices[k, 3]
    blue *= a * vertices[i, 4] + b * vertices[j, 4] + c * vertices[k, 4]
    return red, green, blue, depth


@inline
def _surface_of(crowd: Crowd, key: int) -> int:
    """A town triangle's id, 0 for the sky, or a person's material counted down from -1."""
    id_ = key & ID_MASK
    return id_ if id_ < FIRST_PERSON_ID else -1 - int(crowd.triangles[unsigned(id_ - FIRST_PERSON_ID), 3])


@stage
def resolve(
    view: Floats, region: Region, town: Scenery, light: Daylight, crowd: Crowd, work: Workspace, out: Layers
) -> None:
    """Shade a region's pixels. One belongs to a person if people cover at least two of its four samples."""
    keys = work.keys
    for row in range(out.image.shape[0]):
        for column in range(out.image.shape[1]):
            pixel = unsigned(row), unsigned(column)
            upper, lower, left, right = (
                unsigned(2 * row),
                unsigned(2 * row + 1),
                unsigned(2 * column),
                unsigned(2 * column + 1),
            )
            four = keys[upper, left], keys[upper, right], keys[lower, left], keys[lower, right]
            s0, s1 = _surface_of(crowd, four[0]), _surface_of(crowd, four[1])
            s2, s3 = _surface_of(crowd, four[2]), _surface_of(crowd, four[3])
            red = green = blue = far_depth = near_depth = 0.0
            waiting, on_people, most, material = 15, 0, 0, 0
            while waiting:
                key = four[0] if waiting & 1 else four[1] if waiting & 2 else four[2] if waiting & 4 else four[3]
                surface = s0 if waiting & 1 else s1 if waiting & 2 else s2 if waiting & 4 else s3
                a, b, c, d = int(s0 == surface), int(s1 == surface), int(s2 == surface), int(s3 == surface)
                waiting &= ~(a | b << 1 | c << 2 | d << 3)
                count = a + b + c + d
                x, y = region[0] + 2 * column + (b + d) / count, region[1] + 2 * row + (c + d) / count
                if surface > 0:
                    sun, sky = float(work.dimming[pixel][0]), float(work.dimming[pixel][1])
                    shade = _shade_town(view, town, light, work.planes, unsigned(surface - 1), x, y, sun, sky)
                    far_depth = shade[3]
                elif surface < 0:
                    shade = _shade_person(view, crowd, work, key, x, y)
                    on_people += count
                    out.samples[unsigned(crowd.materials[unsigned(-1 - surface), 4]), 1] += count
                    if count > most:
                        most, material, near_depth = count, -1 - surface, shade[3]
                else:
                    shade = _shade_sky(view, light.palette, x, y)
                    far_depth = shade[3]
                red, green, blue = red + shade[0] * count, green + shade[1] * count, blue + shade[2] * count
            colour = out.image[pixel]
            colour[0], colour[1], colour[2] = (
                min(int(red) + 2 >> 2, 255),
                min(int(green) + 2 >> 2, 255),
                min(int(blue) + 2 >> 2, 255),
            )
            if on_people >= 2:
                out.parts[pixel], out.instances[pixel] = crowd.materials[material, 3], crowd.materials[material, 4] + 1
                out.depth_m[pixel] = near_depth
            else:
                out.parts[pixel], out.instances[pixel], out.depth_m[pixel] = 0, 0, far_depth
