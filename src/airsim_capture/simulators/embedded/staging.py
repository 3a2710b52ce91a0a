"""From posed people and a light to the arrays that the renderer draws."""

from collections.abc import Sequence

import numpy as np

from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.embedded.figures import PosedFigure
from airsim_capture.simulators.embedded.renderer.inputs import (
    FIRST_TRIANGLE,
    OWNER,
    START,
    TRIANGLE_BITS,
    Crowd,
    Daylight,
    Scenery,
)
from airsim_capture.simulators.embedded.renderer.lighting import TOWARD_SUN, light_palette, light_person
from airsim_capture.simulators.embedded.renderer.shadows import cast_shadows

_TOWN_SHADOW_SIDE = 768
_SOFT_FROM_OVERCAST = 0.3
"""Under more cloud than this, shadows are soft, and a map of half the side will do."""


class Sun:
    """Casts the town's shadows, for any light."""

    def __init__(self, town: Scenery) -> None:
        points, corners = np.unique(
            town.corners[town.ground_faces :, :, :3].reshape(-1, 3).astype(np.float32).view("V12"), return_inverse=True
        )
        self._points = points.view(np.float32).reshape(-1, 3)
        self._triangles = corners.reshape(-1, 3)[:, [0, 1, 2, 0]].astype(np.int32, order="C")

    def daylight(self, light: Light) -> Daylight:
        palette = light_palette(light)
        side = _TOWN_SHADOW_SIDE // (2 if light.overcast > _SOFT_FROM_OVERCAST else 1)
        return Daylight(palette, cast_shadows(self._points, self._triangles, palette[TOWARD_SUN], side, 1.0))


def lit_alone(posed: PosedFigure, light: Daylight) -> Crowd:
    figure = posed.figure
    lit = light_person(
        light.palette, light.shadows, posed.points, posed.normals, figure.triangles, figure.openness, posed.feet
    )
    middle = (posed.hull.min(axis=0) + posed.hull.max(axis=0)) / 2
    return Crowd(
        points=posed.points,
        uv=figure.uv,
        light=lit.light,
        triangles=figure.triangles,
        materials=figure.materials,
        texels=posed.texels,
        spheres=np.array([[*middle, np.linalg.norm(posed.hull - middle, axis=1).max()]]),
        ranges=np.array([[0, 0], [len(posed.points), len(figure.triangles)]]),
        footprints=lit.footprint[None],
        footprint_texels=lit.footprint_texels[None],
    )


def _nobody() -> Crowd:
    floats, ints = np.empty((0, 0), np.float32), np.empty((0, 0), np.int32)
    return Crowd(
        points=floats,
        uv=floats,
        light=floats,
        triangles=ints,
        materials=ints.astype(np.int64),
        texels=ints.ravel(),
        spheres=np.empty((0, 4)),
        ranges=np.zeros((1, 2), np.int64),
        footprints=np.empty((0, 3, 4)),
        footprint_texels=ints,
    )


def gathered(people: Sequence[Crowd]) -> Crowd:
    """Join crowds of one, renumbering what their arrays point to."""
    if len(people) <= 1:
        return people[0] if people else _nobody()
    counts = [(len(each.points), len(each.triangles), len(each.materials), len(each.texels)) for each in people]
    starts = np.cumsum([(0, 0, 0, 0), *counts], axis=0, dtype=np.int64)
    renumbered = []
    for owner, (person, (vertex, triangle, material, texel)) in enumerate(zip(people, starts, strict=False)):
        triangles = person.triangles + np.array([vertex, vertex, vertex, material << TRIANGLE_BITS], np.int32)
        materials = person.materials.copy()
        materials[:, [START, OWNER, FIRST_TRIANGLE]] += texel, owner, triangle
        renumbered.append(person._replace(triangles=triangles, materials=materials))
    return Crowd._make(map(np.concatenate, zip(*renumbered, strict=True)))._replace(ranges=starts[:, :2].copy())
