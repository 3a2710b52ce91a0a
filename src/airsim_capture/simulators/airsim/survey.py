"""Measures people from depth images, since no call returns an actor's size, its pivot or the ground's height."""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.foundation.errors import ViewError
from airsim_capture.geometry.axes import Point
from airsim_capture.geometry.camera import Camera
from airsim_capture.geometry.poses import View, orbit_pose
from airsim_capture.simulators.airsim.frames import depth_of
from airsim_capture.simulators.airsim.session import Exposure, Session
from airsim_capture.simulators.airsim.structs import ImageType

INSPECTION_VFOV_DEG = 60.0
BODY_RADIUS_M = 0.45
REACH_RADIUS_M = 1.0
HUMAN_HEIGHTS_M = (0.9, 2.5)
LARGEST_GAP_M = 0.3
FEWEST_POINTS = 20
_BEARINGS_DEG = (110, 290, 20, 200)


@dataclass(frozen=True)
class Figure:
    """Something as tall and as narrow as a person."""

    height_m: float
    """From the ground to the top, hair and hat included."""
    pivot_m: float
    """The actor's origin above the ground."""
    reach_m: float
    """How far it extends from its upright axis."""

    @property
    def pivot_is_centred(self) -> bool:
        return self.pivot_m > self.height_m / 4


def inspection_camera(session: Session, target_m: Point, heading_deg: float, view: View) -> Camera:
    """A close look, which holds a whole person whatever the capture's own field of view."""
    width, height = session.sizes[ImageType.SCENE]
    hfov_deg = math.degrees(2 * math.atan(math.tan(math.radians(INSPECTION_VFOV_DEG) / 2) * width / height))
    return Camera(session.lens(round(hfov_deg, 2)), orbit_pose(view, target_m, heading_deg))


def points_near(exposure: Exposure, base_m: Point, radius_m: float, heights_m: tuple[float, float]) -> Floats:
    """(N, 3) world points that the depth image shows inside an upright cylinder. Heights count from `base_m`."""
    camera = exposure.camera_of(ImageType.DEPTH_PLANAR)
    lens, sides = camera.lens, (-radius_m, radius_m)
    window = camera.box_around(np.array(list(product(sides, sides, heights_m))) + base_m).clipped(lens.frame)
    depth = depth_of(exposure.images[ImageType.DEPTH_PLANAR], window)
    rows, columns = np.nonzero(depth < math.dist(base_m, camera.pose.position_m) + radius_m + np.ptp(heights_m))
    across, down = columns + (window.left + 0.5 - lens.width / 2), rows + (window.top + 0.5 - lens.height / 2)
    rays = np.stack([across / lens.focal_px, down / lens.focal_px, np.ones(len(rows))])
    points = (camera.pose.rotation @ (rays * depth[rows, columns])).T + camera.pose.position_m
    x, y, z = (points - base_m).T
    return np.asarray(points[(x * x + y * y < radius_m**2) & (heights_m[0] < z) & (z < heights_m[1])])


def measure_figure(session: Session, pivot_m: Point, yaw_deg: float) -> Figure | None:
    """The first clear look from any side. None if nothing like a person stands there, or there is no depth."""
    for bearing_deg in _BEARINGS_DEG if session.has_depth else ():
        with suppress(ViewError):
            if figure := _figure(_look(session, pivot_m, yaw_deg + bearing_deg) - pivot_m):
                return figure
    return None


def measure_ground(session: Session, point_m: Point) -> float | None:
    """How far the ground is above a point. None if none is seen within a metre or two of it."""
    for bearing_deg in _BEARINGS_DEG:
        with suppress(ViewError):
            if (ground_m := _ground(_look(session, point_m, bearing_deg) - point_m)) is not None:
                return ground_m
    return None


def _look(session: Session, pivot_m: Point, bearing_deg: float) -> Floats:
    # The frame must hold the person whether the pivot is at their feet or at their middle.
    x, y, z = pivot_m
    camera = inspection_camera(session, (x, y, z + 0.5), bearing_deg, View(0, 22, 4.2, 0))
    exposure = session.persist(lambda: session.shoot(camera, [ImageType.DEPTH_PLANAR]))
    return points_near(exposure, pivot_m, REACH_RADIUS_M, (-1.8, 3.0))


def _ground(points: Floats) -> float | None:
    """The level of the ring around the axis, if most of the ring is at one level."""
    ring = points[np.hypot(points[:, 0], points[:, 1]) > BODY_RADIUS_M, 2]
    if len(ring) < FEWEST_POINTS:
        return None
    level_m = float(np.percentile(ring, 30))
    return level_m if np.mean(np.abs(ring - level_m) < 0.15) > 0.5 else None


def _figure(points: Floats) -> Figure | None:
    """`points` count from the actor's pivot."""
    if (ground_m := _ground(points)) is None:
        return None
    radii, heights = np.hypot(points[:, 0], points[:, 1]), points[:, 2] - ground_m
    column = np.sort(np.append(heights[(radii < BODY_RADIUS_M) & (heights > 0.1)], 0.0))
    # Whatever hangs above a gap, such as a branch, is no part of them.
    height_m = float(column[np.argmax(np.diff(column, append=np.inf) > LARGEST_GAP_M)])
    if len(column) < FEWEST_POINTS or not HUMAN_HEIGHTS_M[0] <= height_m <= HUMAN_HEIGHTS_M[1]:
        return None
    if not -0.3 < -ground_m < 0.7 * height_m:
        return None
    return Figure(height_m, -ground_m, float(radii[(heights > 0.2) & (heights <= height_m)].max()))
