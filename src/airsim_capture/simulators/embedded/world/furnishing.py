"""The town as one scene needs it: with its things added, and with nothing between the camera and its focus."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from airsim_capture.foundation.errors import SimulatorError
from airsim_capture.geometry.axes import Point
from airsim_capture.scenes.scene import Thing
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.renderer.inputs import FIRST_MATERIAL, Scenery
from airsim_capture.simulators.embedded.world.solids import Faces
from airsim_capture.simulators.embedded.world.things import build_thing

_OUT_OF_SIGHT = -np.inf
"""As the radius of an object's sphere."""
_SIGHT_ROOM_M = np.array([0.45, 0.45, 0.9])
"""Half a person, each way."""
_THING_RADIUS_M = 4.5
"""Holds the largest."""


class Furnisher(threading.local):
    """Copying the town for every view would cost more than drawing it, so each thread keeps one with room to spare."""

    def __init__(self, town: Scenery) -> None:
        self._town = town
        self._room = Faces(town.corners, town.faces, town.textures)

    def furnished(self, things: Sequence[Thing]) -> Scenery:
        """Good until this thread's next call."""
        town = self._town
        if not things:
            return town
        placed = [_placed(thing) for thing in things]
        ends = np.cumsum([len(town.faces), *(len(each.faces) for each in placed)])
        if ends[-1] >= FIRST_MATERIAL:
            raise SimulatorError(f"A scene of {len(things)} things is too large. Use fewer.")
        if len(self._room.faces) < ends[-1]:
            self._room = Faces._make(np.resize(array, (2 * ends[-1], *array.shape[1:])) for array in self._room)
        for array, pieces in zip(self._room, zip(*placed, strict=True), strict=True):
            np.concatenate(pieces, out=array[ends[0] : ends[-1]])
        spheres = [(*thing.spot.position_m, _THING_RADIUS_M * thing.scale) for thing in things]
        return town._replace(
            **{name: array[: ends[-1]] for name, array in self._room._asdict().items()},
            spheres=np.concatenate([town.spheres, spheres]),
            objects=np.concatenate([town.objects, np.column_stack([ends[:-1], ends[1:]])]),
        )


def _placed(thing: Thing) -> Faces:
    corners, faces, textures = build_thing(thing.kind, thing.variant)
    cos, sin = math.cos(math.radians(thing.spot.heading_deg)), math.sin(math.radians(thing.spot.heading_deg))
    # Only the first three of each six numbers are a point or a direction.
    turn = np.eye(6)
    turn[:2, :2] = (cos, -sin), (sin, cos)
    faces = faces @ turn
    turn[:3] *= thing.scale
    return Faces((corners.reshape(-1, 6) @ turn + (*thing.spot.position_m, 0, 0, 0)).reshape(-1, 3, 6), faces, textures)


def without_town(scenery: Scenery) -> Scenery:
    """The things alone."""
    spheres = scenery.spheres.copy()
    spheres[: scenery.fixed_objects, 3] = _OUT_OF_SIGHT
    return scenery._replace(spheres=spheres)


class Sightlines:
    def __init__(self, town: Scenery) -> None:
        self._upright = np.flatnonzero(town.objects[:, 0] >= town.ground_faces)
        points, starts = town.corners[..., :3], town.objects[self._upright, 0]
        self._low = np.minimum.reduceat(points.min(axis=1), starts) - _SIGHT_ROOM_M
        self._high = np.maximum.reduceat(points.max(axis=1), starts) + _SIGHT_ROOM_M

    def cleared(self, scenery: Scenery, eye_m: Floats, focus_m: Point) -> Scenery:
        """Without those of the town's objects whose boxes lie across the line. Their shadows stay."""
        along = np.subtract(focus_m, eye_m)
        along[along == 0] = 1e-12
        at_low, at_high = (self._low - eye_m) / along, (self._high - eye_m) / along
        enters, leaves = np.minimum(at_low, at_high).max(axis=1), np.maximum(at_low, at_high).min(axis=1)
        spheres = scenery.spheres.copy()
        spheres[self._upright[(enters < leaves) & (enters < 1) & (leaves > 0)], 3] = _OUT_OF_SIGHT
        return scenery._replace(spheres=spheres)
