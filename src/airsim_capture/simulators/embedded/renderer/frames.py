"""Drawing a window of a frame, in bands small enough to stay in the processor's cache."""

import threading

import numpy as np

from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.inputs import Crowd, Daylight, Layers, Scenery, Workspace
from airsim_capture.simulators.embedded.renderer.jit import kernel
from airsim_capture.simulators.embedded.renderer.raster import Region, clear
from airsim_capture.simulators.embedded.renderer.shading import resolve
from airsim_capture.simulators.embedded.renderer.visibility import dim_ground, draw_person, set_up_town, sphere_in_view

BAND_PIXELS = 1 << 16


@kernel
def _draw_band(
    view: Floats, region: Region, town: Scenery, light: Daylight, crowd: Crowd, work: Workspace, out: Layers
) -> None:
    clear(work.keys)
    set_up_town(view, region, town, light.palette, work)
    for person in range(len(crowd.spheres)):
        dim_ground(view, region, crowd.footprints[person], crowd.footprint_texels[person], work.dimming)
        if sphere_in_view(view, region, crowd.spheres[person]):
            out.samples[person, 0] += draw_person(view, region, crowd, person, work)
    resolve(view, region, town, light, crowd, work, out)


@kernel
def _fill_view(view: Floats, rotation: Floats, position: Floats, focal_px: float, width: int, height: int) -> None:
    """See `visibility`. Pixel coordinate p is sample coordinate 2p - 1/2."""
    focal, centre_x, centre_y = 2 * focal_px, width - 0.5, height - 0.5
    for axis in range(3):
        right, down, ahead = rotation[axis, 0], rotation[axis, 1], rotation[axis, 2]
        view[0, axis], view[1, axis] = focal * right + centre_x * ahead, focal * down + centre_y * ahead
        view[2, axis] = ahead
        view[3 + axis, 0], view[3 + axis, 1] = right / focal, down / focal
        view[3 + axis, 2], view[3 + axis, 3] = ahead - (right * centre_x + down * centre_y) / focal, position[axis]
    for row in range(3):
        view[row, 3] = -(view[row, 0] * position[0] + view[row, 1] * position[1] + view[row, 2] * position[2])
    view[6, 0] = 1 / focal_px


class Renderer(threading.local):
    """Draws views of one town. Each thread that uses it gets memory of its own."""

    def __init__(self, town: Scenery) -> None:
        self._town = town
        self._view = np.zeros((7, 4))
        self._planes = np.empty((len(town.faces), 18))
        self._screen = np.empty((0, 3), np.int64)
        self._reserve(BAND_PIXELS)

    def _reserve(self, pixels: int) -> None:
        self._keys: Ints = np.empty(4 * pixels, np.int64)
        self._layer: Ints = np.zeros(4 * pixels, np.int64)

    def draw(self, camera: Camera, window: Box, light: Daylight, crowd: Crowd) -> Layers:
        lens, pose, height, width = camera.lens, camera.pose, window.height, window.width
        rotation, position = np.ascontiguousarray(pose.rotation, float), np.array(pose.position_m, float)
        _fill_view(self._view, rotation, position, lens.focal_px, lens.width, lens.height)
        out = Layers(
            np.empty((height, width, 3), np.uint8),
            np.empty((height, width), np.uint8),
            np.empty((height, width), np.uint8),
            np.empty((height, width), np.float32),
            np.zeros((len(crowd.spheres), 2), np.int64),
        )
        if len(self._screen) < len(crowd.points):
            self._screen = np.empty((2 * len(crowd.points), 3), np.int64)
        if len(self._keys) < 4 * width:
            self._reserve(width)
        band_rows = max(BAND_PIXELS // max(width, 1), 1)
        for top in range(0, height if width else 0, band_rows):
            rows = min(band_rows, height - top)
            band = out if rows == height else Layers(*(layer[top : top + rows] for layer in out[:4]), out.samples)
            region = 2 * window.left, 2 * (window.top + top), 2 * window.right, 2 * (window.top + top + rows)
            _draw_band(self._view, region, self._town, light, crowd, self._workspace(rows, width), band)
        return out

    def _workspace(self, rows: int, width: int) -> Workspace:
        shape, size = (2 * rows, 2 * width), 4 * rows * width
        keys, layer = self._keys[:size].reshape(shape), self._layer[:size].reshape(shape)
        return Workspace(keys, layer, np.ones((rows, width, 2), np.float32), self._screen, self._planes)
