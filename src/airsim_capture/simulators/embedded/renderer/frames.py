"""Drawing a window of a frame, in blocks small enough to stay in the processor's cache."""

import threading

import numpy as np

from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.renderer.inputs import MAX_PEOPLE, Crowd, Daylight, Layers, Scenery, Workspace
from airsim_capture.simulators.embedded.renderer.jit import kernel, stage
from airsim_capture.simulators.embedded.renderer.lanes import COUNT
from airsim_capture.simulators.embedded.renderer.raster import Region, Samples
from airsim_capture.simulators.embedded.renderer.resolve import copy_row, resolve_row
from airsim_capture.simulators.embedded.renderer.visibility import draw_person, draw_town, sphere_in_view

BLOCK_TILES = 2048
BLOCK_COLUMNS = 64


@stage
def _fill_view(view: Floats, rotation: Floats, position: Floats, lens: tuple[float, float, float]) -> None:
    focal, centre_x, centre_y = lens
    for axis in range(3):
        right, down, ahead = rotation[axis, 0], rotation[axis, 1], rotation[axis, 2]
        view[0, axis], view[1, axis] = focal * right + centre_x * ahead, focal * down + centre_y * ahead
        view[2, axis] = ahead
        view[3 + axis, 0], view[3 + axis, 1] = right / focal, down / focal
        view[3 + axis, 2], view[3 + axis, 3] = ahead - (right * centre_x + down * centre_y) / focal, position[axis]
    for row in range(3):
        view[row, 3] = -(view[row, 0] * position[0] + view[row, 1] * position[1] + view[row, 2] * position[2])
    view[6, 0] = 1 / focal


@kernel
def _draw(
    rotation: Floats,
    position: Floats,
    lens: tuple[float, float, float],
    window: Region,
    town: Scenery,
    light: Daylight,
    crowd: Crowd,
    work: Workspace,
    out: Layers,
) -> None:
    _fill_view(work.camera, rotation, position, lens)
    left, top, right, bottom = window[0] >> 2, window[1] >> 2, window[2] + 3 >> 2, window[3] + 3 >> 2
    rows = BLOCK_TILES // min(max(right - left, 1), BLOCK_COLUMNS)
    for first_row in range(top, bottom, rows):
        for first_column in range(left, right, BLOCK_COLUMNS):
            tiles = first_column, first_row, min(first_column + BLOCK_COLUMNS, right), min(first_row + rows, bottom)
            draw_town(tiles, town, light.palette, work)
            shadows = 0
            for person in range(len(crowd.spheres)):
                if sphere_in_view(work.camera, tiles, crowd.spheres[person]):
                    out.samples[person, 0] += draw_person(tiles, window, town.ground_faces, crowd, person, work)
                work.shadowing[shadows] = person
                shadows += sphere_in_view(work.camera, tiles, crowd.footprints[person, 2])
            work.shadowing[shadows] = -1
            for row in range(tiles[1], tiles[3]):
                resolve_row(tiles, row, window, town, light, crowd, work, out)
                copy_row(tiles, row, window, work, out)


def _empty_samples() -> Samples:
    """Starts on a cache line, as every tile then does."""
    length = BLOCK_TILES * 4 * COUNT
    memory = np.zeros(2 * length + COUNT, np.int32)
    memory = memory[-memory.ctypes.data // 4 % COUNT :]
    return Samples(memory[:length].view(np.float32), memory[length : 2 * length])


class Renderer(threading.local):
    """Each thread that uses it gets memory of its own."""

    def __init__(self) -> None:
        self._work = Workspace(
            camera=np.zeros((7, 4)),
            samples=_empty_samples(),
            alone=_empty_samples(),
            screen=np.empty((0, 3), np.float32),
            planes=np.empty((0, 6, 3), np.float32),
            shadowing=np.empty(MAX_PEOPLE + 1, np.int64),
            packed=np.empty((2, 4, 4 * BLOCK_COLUMNS), np.int32),
            depths=np.empty((4, 4 * BLOCK_COLUMNS), np.float32),
        )

    def draw(
        self, camera: Camera, window: Box, town: Scenery, light: Daylight, crowd: Crowd, every_layer: bool
    ) -> Layers:
        lens, pose, height, width = camera.lens, camera.pose, window.height, window.width
        out = Layers(
            np.empty((height, 3 * width), np.uint8),
            np.empty((height, width), np.uint8),
            np.empty((height * every_layer, width), np.uint8),
            np.empty((height * every_layer, width), np.float32),
            np.zeros((len(crowd.spheres), 2), np.int64),
        )
        if len(self._work.screen) < len(crowd.points):
            self._work = self._work._replace(screen=np.empty((2 * len(crowd.points), 3), np.float32))
        if len(self._work.planes) < len(town.faces):
            self._work = self._work._replace(planes=np.empty((2 * len(town.faces), 6, 3), np.float32))
        # Copies, because another layout or type of array would be compiled for anew.
        rotation, position = np.array(pose.rotation, float, order="C"), np.array(pose.position_m, float)
        region = int(window.left), int(window.top), int(window.right), int(window.bottom)
        optics = lens.focal_px, lens.width / 2, lens.height / 2
        _draw(rotation, position, optics, region, town, light, crowd, self._work, out)
        return out
