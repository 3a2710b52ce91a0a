"""From posed people and a light to the arrays that the renderer draws."""

from collections.abc import Sequence

import numpy as np

from airsim_capture.geometry.axes import Point, direction
from airsim_capture.scenes.scene import Light
from airsim_capture.simulators.embedded.arrays import Floats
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
from airsim_capture.simulators.embedded.renderer.shadows import ShadowMap, cast_shadows

_TOWN_SHADOW_SIDE = 768
_SOFT_HEADING_STEP_DEG, _SOFT_ELEVATIONS_DEG = 30, (8, 18, 32, 48, 64, 80)


class Sun:
    """Casts the town's shadows, for any light."""

    def __init__(self, town: Scenery) -> None:
        points, corners = np.unique(
            town.corners[town.ground_faces :, :, :3].reshape(-1, 3).astype(np.float32).view("V12"), return_inverse=True
        )
        self._points = points.view(np.float32).reshape(-1, 3)
        self._triangles = corners.reshape(-1, 3)[:, [0, 1, 2, 0]].astype(np.int32, order="C")
        self._soft: dict[Point, ShadowMap] = {}

    def daylight(self, light: Light) -> Daylight:
        """Under any cloud the town's shadows are soft, and those from the nearest of a few directions will do."""
        palette = light_palette(light)
        if light.overcast <= 0:
            return Daylight(palette, self._cast(palette[TOWARD_SUN], _TOWN_SHADOW_SIDE))
        heading_deg = round(light.sun_heading_deg / _SOFT_HEADING_STEP_DEG) * _SOFT_HEADING_STEP_DEG % 360
        elevation_deg = min(_SOFT_ELEVATIONS_DEG, key=lambda each: abs(each - light.sun_elevation_deg))
        if (toward := direction(heading_deg, elevation_deg)) not in self._soft:
            self._soft[toward] = self._cast(np.array(toward), _TOWN_SHADOW_SIDE // 2)
        return Daylight(palette, self._soft[toward])

    def _cast(self, toward: Floats, side: int) -> ShadowMap:
        return cast_shadows(self._points, self._triangles, toward, side, 1.0)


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
