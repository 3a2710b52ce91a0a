"""Sun and sky. Light adds up linearly; its square root then scales texture colours, which are gamma-encoded."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from airsim_capture.geometry.axes import direction
from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.embedded.arrays import Floats, Ints, ramp
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel
from airsim_capture.simulators.embedded.renderer.shadows import ShadowMap, cast_shadows, exposure
from airsim_capture.simulators.embedded.renderer.textures import pack_atlas

TOWARD_SUN, SUN, SKY, BOUNCE, HORIZON, ZENITH, TOWARD_SIDE, SIDE_TINT = range(8)
"""Rows of a palette (8, 3): a unit vector, three linear colours, the sky as displayed, from 0 to 255, and the light
on one side of people, as a vector as long as it is strong and as what it adds to each channel."""

FOOTPRINT_BITS = 7
"""A person's shadow map, and the texture made from it, have a side of 2**7."""


def light_palette(light: Light) -> Floats:
    elevation_deg, cloud = light.sun_elevation_deg, min(max(light.overcast, 0.0), 1.0)
    side = min(max(light.side_light, 0.0), 1.0)
    low, day = ramp(elevation_deg, 32, 2), 0.04 + 0.96 * ramp(elevation_deg, -12, 9)

    def blend(noon: tuple[float, ...], dusk: tuple[float, ...], gray: tuple[float, ...]) -> Floats:
        return np.asarray((np.array(noon) * (1 - low) + np.array(dusk) * low) * (1 - cloud) + np.array(gray) * cloud)

    return np.array(
        [
            direction(light.sun_heading_deg, min(max(elevation_deg, 4.0), 89.0)),
            blend((0.68, 0.65, 0.58), (0.85, 0.60, 0.38), (0, 0, 0)) * ramp(elevation_deg, -1, 5),
            blend((0.57, 0.60, 0.66), (0.48, 0.49, 0.57), (1.02, 1.03, 1.06)) * day,
            blend((0.45, 0.43, 0.39), (0.3, 0.28, 0.26), (0.46, 0.45, 0.43)) * day,
            blend((208, 220, 232), (232, 204, 178), (212, 214, 217)) * np.sqrt(day),
            blend((104, 150, 214), (96, 122, 172), (180, 185, 193)) * np.sqrt(day),
            np.multiply(direction(light.side_heading_deg, 15), 0.8 * side),
            np.multiply((0.16, 0, -0.2), side * min(max(light.side_warmth, -1.0), 1.0)),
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
def _light_vertices(palette: Floats, normals: Floats, openness: Floats, sunlit: Floats, light: Floats) -> None:
    for vertex in range(len(normals)):
        x, y, z = float(normals[vertex, 0]), float(normals[vertex, 1]), float(normals[vertex, 2])
        facing = facing_sun(palette, x, y, z)
        # The sky is brighter around the sun, which keeps some shape in the shade.
        ambient = (0.22 + 0.78 * openness[vertex]) * (1.05 + 0.2 * facing)
        side = 1 + palette[TOWARD_SIDE, 0] * x + palette[TOWARD_SIDE, 1] * y + palette[TOWARD_SIDE, 2] * z
        for channel in range(3):
            around = ambient * max(side, 0.1) * (1 + side * palette[SIDE_TINT, channel])
            light[vertex, channel] = brightness(palette, channel, z, around, max(facing, 0.0) * sunlit[vertex])


class LitPerson(NamedTuple):
    light: Floats
    """(V, 4): red, green and blue, and a spare."""
    footprint_texels: Ints
    """A texture of what the person takes from the ground: sunlight in red, and skylight in green."""
    footprint: Floats
    """(3, 4): two rows that take the ground's (x, y, 1) to that texture, then a sphere that holds it."""


def light_person(
    palette: Floats, town: ShadowMap, points: Floats, normals: Floats, triangles: Ints, openness: Floats, feet: Floats
) -> LitPerson:
    """Light a posed mesh, whose `feet` (2, 3) darken the ground if they are on it."""
    own = cast_shadows(points, triangles, palette[TOWARD_SUN], 1 << FOOTPRINT_BITS, 0.3)
    sunlit = exposure(own, points, normals, 0.022) * exposure(town, points, normals, 0.0)
    light = np.zeros((len(points), 4), np.float32)
    _light_vertices(palette, normals, openness, sunlit, light)
    return LitPerson(light, *_footprint(own, feet))


def _footprint(own: ShadowMap, feet: Floats) -> tuple[Ints, Floats]:
    side = len(own.nearness)
    linear, shift = own.matrix[:2, :2].astype(float), own.matrix[:2, 3] + 0.5
    picture = np.zeros((side, side, 3), np.float32)
    picture[..., 0] = cv2.blur((own.nearness > 0).astype(np.float32), (3, 3))
    per_m, texels = np.hypot(*linear.T), np.arange(side) + 0.5
    centres = np.array([feet[0], feet[1], feet.mean(axis=0)])[:, :2] @ linear.T + shift
    spreads = np.array([[0.11], [0.11], [0.2]]) * per_m
    bells = np.exp(-0.5 * np.minimum(((texels - centres[..., None]) / spreads[..., None]) ** 2, 30))
    bells *= ramp(np.abs(texels - side / 2), side / 2 - 2, side / 2 - 18)
    picture[..., 1] = bells[:, 1].T * [0.4, 0.4, 0.2] @ bells[:, 0] * ramp(abs(feet[0, 2]), 0.3, 0)
    footprint = np.zeros((3, 4))
    footprint[:2, :2], footprint[:2, 2] = linear / side, shift / side
    # The matrix's rows are at right angles, so its inverse is its transpose, scaled.
    footprint[2, :2], footprint[2, 3] = (side / 2 - shift) / per_m**2 @ linear, np.hypot(*(side / 2 / per_m))
    return pack_atlas([picture]).texels, footprint
