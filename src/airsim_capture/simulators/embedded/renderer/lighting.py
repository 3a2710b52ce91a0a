"""Sun and sky. Light adds up linearly; its square root then scales texture colours, which are gamma-encoded."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from airsim_capture.geometry.axes import direction
from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.embedded.arrays import Floats, Ints, ramp
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel
from airsim_capture.simulators.embedded.renderer.shadows import ShadowMap, cast_shadows, expose
from airsim_capture.simulators.embedded.renderer.textures import pack_atlas

TOWARD_SUN, SUN, SKY, BOUNCE, HORIZON, ZENITH = range(6)
"""Rows of a palette (6, 3): a unit vector, three linear colours, and the sky as displayed, from 0 to 255."""

FOOTPRINT_BITS = 7
"""A person's shadow map, and the texture made from it, have a side of 2**7."""


def light_palette(light: Light) -> Floats:
    elevation_deg, cloud = light.sun_elevation_deg, min(max(light.overcast, 0.0), 1.0)
    low, day = ramp(elevation_deg, 32, 2), 0.04 + 0.96 * ramp(elevation_deg, -12, 9)

    def blend(noon: tuple[float, ...], dusk: tuple[float, ...], gray: tuple[float, ...]) -> Floats:
        return np.asarray((np.array(noon) * (1 - low) + np.array(dusk) * low) * (1 - cloud) + np.array(gray) * cloud)

    return np.array(
        [
            direction(light.sun_heading_deg, min(max(elevation_deg, 4.0), 89.0)),
            blend((0.80, 0.76, 0.68), (0.85, 0.60, 0.38), (0, 0, 0)) * ramp(elevation_deg, -1, 5),
            blend((0.52, 0.55, 0.62), (0.48, 0.49, 0.57), (1.02, 1.03, 1.06)) * day,
            blend((0.33, 0.31, 0.28), (0.24, 0.22, 0.21), (0.34, 0.33, 0.32)) * day,
            blend((208, 220, 232), (232, 204, 178), (212, 214, 217)) * np.sqrt(day),
            blend((104, 150, 214), (96, 122, 172), (180, 185, 193)) * np.sqrt(day),
        ]
    )


@inline
def brightness(palette: Floats, channel: int, upward: float, openness: float, sunlight: float) -> float:
    """What scales one channel of a surface whose normal's z is `upward`."""
    sky_share = 0.5 + 0.5 * upward
    ambient = palette[SKY, channel] * sky_share + palette[BOUNCE, channel] * (1 - sky_share)
    return math.sqrt(ambient * openness + palette[SUN, channel] * sunlight)


@inline
def facing_sun(palette: Floats, x: float, y: float, z: float) -> float:
    return float(palette[TOWARD_SUN, 0] * x + palette[TOWARD_SUN, 1] * y + palette[TOWARD_SUN, 2] * z)


@kernel
def _light_vertices(palette: Floats, normals: Floats, openness: Floats, sunlit: Floats, vertices: Floats) -> None:
    for vertex in range(len(normals)):
        x, y, z = float(normals[vertex, 0]), float(normals[vertex, 1]), float(normals[vertex, 2])
        facing = facing_sun(palette, x, y, z)
        # The sky is brighter around the sun, which keeps some shape in the shade.
        ambient = (0.22 + 0.78 * openness[vertex]) * (1.05 + 0.2 * facing)
        for channel in range(3):
            vertices[vertex, 2 + channel] = brightness(palette, channel, z, ambient, max(facing, 0.0) * sunlit[vertex])


class LitPerson(NamedTuple):
    vertices: Floats
    """(V, 5): u, v and the light's red, green and blue."""
    footprint_texels: Ints
    """A texture of what the person takes from the ground: sunlight in red, and skylight in green."""
    footprint: Floats
    """(7, 3): two rows that take ground (x, y, 1) to that texture, its four corners, and its texels per metre."""


def light_person(
    palette: Floats, town: ShadowMap, points: Floats, normals: Floats, triangles: Ints, surface: Floats, feet: Floats
) -> LitPerson:
    """Light a posed mesh, whose `surface` (V, 3) holds u, v and openness. `feet` (2, 3) lie on the ground."""
    own = cast_shadows(points, triangles, palette[TOWARD_SUN], 1 << FOOTPRINT_BITS, 0.3)
    sunlit = np.ones(len(points), np.float32)
    expose(own, points, normals, 0.022, sunlit)
    expose(town, points, normals, 0.0, sunlit)
    vertices = np.empty((len(points), 5), np.float32)
    vertices[:, :2] = surface[:, :2]
    _light_vertices(palette, normals, np.ascontiguousarray(surface[:, 2]), sunlit, vertices)
    return LitPerson(vertices, *_footprint(own, feet))


def _footprint(own: ShadowMap, feet: Floats) -> tuple[Ints, Floats]:
    side, ground_m = len(own.keys), feet[0, 2]
    to_texels = own.matrix[:2, [0, 1, 3]] + [[0, 0, own.matrix[row, 2] * ground_m + 0.5] for row in (0, 1)]
    per_m = np.hypot(to_texels[:, 0], to_texels[:, 1])
    picture = np.zeros((side, side, 3), np.float32)
    picture[..., 0] = cv2.blur((own.keys > 0).astype(np.float32), (3, 3))
    centres = np.array([feet[0], feet[1], feet.mean(axis=0)])[:, :2] @ to_texels[:, :2].T + to_texels[:, 2]
    spreads = np.array([[0.11], [0.11], [0.2]]) * per_m
    bells = np.exp(-0.5 * ((np.arange(side) + 0.5 - centres[..., None]) / spreads[..., None]) ** 2)
    bells *= ramp(np.abs(np.arange(side) + 0.5 - side / 2), side / 2 - 2, side / 2 - 18)
    picture[..., 1] = bells[:, 1].T * [0.4, 0.4, 0.2] @ bells[:, 0]
    corners = np.full((4, 3), ground_m)
    corners[:, :2] = ([[0, 0], [0, side], [side, 0], [side, side]] - to_texels[:, 2]) @ np.linalg.inv(
        to_texels[:, :2]
    ).T
    return pack_atlas([picture]).texels, np.vstack([to_texels / side, corners, np.full(3, per_m.max())])
