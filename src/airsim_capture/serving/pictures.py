"""Draws each of AirSim's image types from one rendering, and keeps them while nothing moves."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.cores import usable_cores
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.scenes.scene import Scene
from airsim_capture.serving.level import TOWN, Actor, Level
from airsim_capture.serving.palette import segmentation_rgb
from airsim_capture.simulators.airsim.ned import pose_from_wire
from airsim_capture.simulators.airsim.structs import ImageRequest, ImageType, WirePose
from airsim_capture.simulators.protocol import Layer, Rendering

STRIP_PIXELS = 1 << 17
HALF_FLOAT_MAX = 65504.0
DEPTH_VIS_RANGE_M = 100.0
STEREO_BASELINE_M = 0.25
_WITHOUT_DEPTH = (ImageType.SCENE, ImageType.SEGMENTATION, ImageType.INFRARED)

Payload = NDArray[Any]


@dataclass
class _Frame:
    view: tuple[Scene, WirePose]
    renderings: dict[Lens, Rendering] = field(default_factory=dict)
    payloads: dict[tuple[Lens, ImageRequest, tuple[int, ...]], Payload] = field(default_factory=dict)


class Pictures:
    MOST_KEPT = 16

    def __init__(self, level: Level) -> None:
        self._level = level
        self._painters = ThreadPoolExecutor(usable_cores())
        self._frame: _Frame | None = None

    def payload(self, request: ImageRequest, lens: Lens, pose: WirePose, with_depth: bool) -> Payload:
        """Bytes or floats, as the request asks. `pose` is the camera's, in global NED."""
        scene, actors = self._level.scene()
        if self._frame is None or self._frame.view != (scene, pose) or len(self._frame.payloads) > self.MOST_KEPT:
            self._frame = _Frame((scene, pose))
        frame = self._frame
        ids = self._ids(actors)
        if (key := (lens, request, ids)) not in frame.payloads:
            rendering = frame.renderings.get(lens)
            if rendering is None or (with_depth and rendering.depth_m is None):
                camera = Camera(lens, pose_from_wire(pose, self._level.player_start))
                layers = frozenset[Layer](["depth"] if with_depth else [])
                rendering = frame.renderings[lens] = self._draw(scene, camera, layers)
            frame.payloads[key] = self._encode(self._picture(ImageType(request.image_type), rendering, ids), request)
        return frame.payloads[key]

    def _draw(self, scene: Scene, camera: Camera, layers: frozenset[Layer]) -> Rendering:
        """A large frame is drawn in strips, on all cores."""
        simulator, frame = self._level.simulator, camera.lens.frame
        count = min(frame.area // STRIP_PIXELS, frame.height) if simulator.thread_safe else 1
        if count < 2:
            return simulator.render(scene, camera, frame, layers)
        # A first small window lets one thread build the scene, instead of all of them.
        simulator.render(scene, camera, Box(0, 0, 1, 1))
        image, instances = (
            np.empty((frame.height, frame.width, 3), np.uint8),
            np.zeros((frame.height, frame.width), np.uint8),
        )
        depth_m = np.empty(instances.shape, np.float32) if layers else None

        def draw_strip(number: int) -> None:
            strip = frame._replace(top=frame.height * number // count, bottom=frame.height * (number + 1) // count)
            drawn = simulator.render(scene, camera, strip, layers)
            for whole, part in ((image, drawn.image), (instances, drawn.instances), (depth_m, drawn.depth_m)):
                if whole is not None and part is not None:
                    whole[strip.slices(frame)] = part[strip.slices(drawn.window)]

        list(self._painters.map(draw_strip, range(count)))
        return Rendering(camera, frame, image, instances, depth_m=depth_m)

    def _ids(self, actors: list[Actor]) -> tuple[int, ...]:
        """The id of the background, then of each person. One without an id of their own looks like the background."""
        background = next(iter(self._level.actors[TOWN].mesh_ids.values()))
        ids = [next(iter(actor.mesh_ids.values()), -1) for actor in actors]
        return max(background, 0), *(own if own >= 0 else max(background, 0) for own in ids)

    def _picture(self, kind: ImageType, rendering: Rendering, ids: tuple[int, ...]) -> Payload:
        """RGB bytes (H, W, 3), or floats (H, W)."""
        if kind is ImageType.SCENE:
            return rendering.image
        if kind is ImageType.SEGMENTATION:
            return _painted(rendering, [segmentation_rgb(self._level.dialect, each) for each in ids])
        if kind is ImageType.INFRARED:
            return _painted(rendering, [(each % 256,) * 3 for each in ids])
        return _from_depth(kind, rendering)

    def _encode(self, picture: Payload, request: ImageRequest) -> Payload:
        if request.pixels_as_float:
            values = picture if picture.ndim == 2 else picture[..., 0] / np.float32(255)
            return np.minimum(values, HALF_FLOAT_MAX).astype(np.float16).astype(np.float32)
        if picture.ndim == 2:
            picture = cv2.cvtColor((np.clip(picture, 0, 1) * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        if request.compress:
            return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGRA))[1]
        return picture if self._level.dialect.sends_rgb else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


def needs_depth(request: ImageRequest) -> bool:
    return request.image_type not in _WITHOUT_DEPTH


def _painted(rendering: Rendering, colours: list[tuple[int, int, int]]) -> Pixels:
    picture = np.empty_like(rendering.image)
    picture[0] = colours[0]
    picture[1:] = picture[0]
    if rendering.instances is not None:
        left, top, width, height = cv2.boundingRect(rendering.instances)
        people = slice(top, top + height), slice(left, left + width)
        picture[people] = np.array(colours, np.uint8).take(rendering.instances[people], axis=0)
    return picture


def _from_depth(kind: ImageType, rendering: Rendering) -> Payload:
    assert rendering.depth_m is not None
    depth, lens = np.minimum(rendering.depth_m, HALF_FLOAT_MAX), rendering.camera.lens
    if kind is ImageType.DEPTH_PLANAR:
        return depth
    if kind is ImageType.DISPARITY_NORMALIZED:
        return STEREO_BASELINE_M * lens.focal_px / lens.width / depth
    across = (np.arange(lens.width, dtype=np.float32) + 0.5 - lens.width / 2)[None] / lens.focal_px
    down = (np.arange(lens.height, dtype=np.float32) + 0.5 - lens.height / 2)[:, None] / lens.focal_px
    if kind is ImageType.SURFACE_NORMALS:
        points = np.dstack([across * depth, down * depth, depth])
        normals = np.cross(*np.gradient(points, axis=(0, 1))) @ rendering.camera.pose.rotation.T * (1, -1, 1)
        normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-12)
        return np.asarray((normals + 1) * 127.5, np.uint8)
    along_ray = depth * np.sqrt(1 + across**2 + down**2)
    return np.asarray(np.minimum(along_ray / DEPTH_VIS_RANGE_M, 1) if kind is ImageType.DEPTH_VIS else along_ray)
