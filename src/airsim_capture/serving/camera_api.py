"""The calls for cameras, images and detections."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

import numpy as np

from airsim_capture.geometry.camera import Camera
from airsim_capture.serving.dispatch import CallError, WouldCrashError, remote
from airsim_capture.serving.level import Actor, Level
from airsim_capture.serving.pawn import Pawn
from airsim_capture.serving.pictures import Pictures, needs_depth
from airsim_capture.serving.sensors import geo_point
from airsim_capture.simulators.airsim.calls import Tail
from airsim_capture.simulators.airsim.ned import pose_from_wire, shifted
from airsim_capture.simulators.airsim.settings import VIEWPORT
from airsim_capture.simulators.airsim.structs import (
    Box2D,
    Box3D,
    CameraInfo,
    DetectionInfo,
    ImageRequest,
    ImageResponse,
    ImageType,
    ProjectionMatrix,
    Vector2r,
    Vector3r,
    WirePose,
)

NEAR_PLANE_CM = 10.0
MAX_IMAGES_PER_CALL = 64


@dataclass
class _DetectionFilter:
    wildcards: set[str] = field(default_factory=set)
    radius_m: float = 200.0


class CameraApi:
    def __init__(self, level: Level, pawn: Pawn) -> None:
        self._level = level
        self._pawn = pawn
        self._pictures = Pictures(level)
        self._filters: dict[tuple[str, int], _DetectionFilter] = defaultdict(_DetectionFilter)
        self._active: set[tuple[str, int]] = set()

    @remote(Tail.CAMERA)
    def simGetImages(self, requests: list[ImageRequest]) -> list[ImageResponse]:
        if len(requests) > MAX_IMAGES_PER_CALL:
            raise CallError(f"capture serve draws up to {MAX_IMAGES_PER_CALL} images a call")
        if not all(self._pawn.has_camera(request.camera_name) for request in requests):
            raise CallError("map::at")
        return [self._image(request, any(map(needs_depth, requests))) for request in requests]

    @remote(Tail.CAMERA_LAYER)
    def simGetImage(self, camera: str, image_type: int) -> Any:
        return self.simGetImages([ImageRequest(camera, image_type, compress=True)])[0].image_data_uint8

    @remote(Tail.CAMERA)
    def simGetCameraInfo(self, camera: str) -> CameraInfo:
        lens = self._pawn.lens(camera, ImageType.SCENE)
        zoom = 1 / math.tan(math.radians(lens.hfov_deg) / 2)
        matrix = [
            [0.0, zoom, 0.0, 0.0],
            [0.0, 0.0, -zoom * lens.width / lens.height, 0.0],
            [0.0, 0.0, 0.0, NEAR_PLANE_CM],
            [-1.0, 0.0, 0.0, 0.0],
        ]
        viewport_fov_deg = self._pawn.lens(camera, VIEWPORT).hfov_deg
        return CameraInfo(self._pawn.camera_pose(camera), viewport_fov_deg, ProjectionMatrix(matrix))

    @remote(Tail.CAMERA)
    def simSetCameraPose(self, camera: str, pose: WirePose) -> None:
        self._pawn.camera(camera).relative = pose

    @remote(Tail.CAMERA)
    def simSetCameraFov(self, camera: str, fov_deg: float) -> None:
        if not 0 < fov_deg < 180:
            raise CallError("the field of view must lie between 0 and 180 degrees")
        self._pawn.camera(camera).fov_deg = fov_deg

    @remote(Tail.CAMERA)
    def simGetDistortionParams(self, camera: str) -> list[float]:
        self._pawn.camera(camera)
        return [0.0] * 5

    @remote(Tail.CAMERA_LAYER)
    def simAddDetectionFilterMeshName(self, camera: str, image_type: int, wildcard: str) -> None:
        self._filters[self._capture(camera, image_type)].wildcards.add(wildcard)

    @remote(Tail.CAMERA_LAYER)
    def simSetDetectionFilterRadius(self, camera: str, image_type: int, radius_cm: float) -> None:
        self._filters[self._capture(camera, image_type)].radius_m = radius_cm / 100

    @remote(Tail.CAMERA_LAYER)
    def simClearDetectionMeshNames(self, camera: str, image_type: int) -> None:
        self._filters[self._capture(camera, image_type)].wildcards.clear()

    @remote(Tail.CAMERA_LAYER)
    def simGetDetections(self, camera: str, image_type: int) -> list[DetectionInfo]:
        """Empty until an image of that type has been asked for."""
        if (capture := self._capture(camera, image_type)) not in self._active:
            return []
        chosen = self._filters[capture]
        pose = pose_from_wire(self._global_pose(camera), self._level.player_start)
        eye = Camera(self._pawn.lens(camera, image_type), pose)
        actors = [a for a in self._level.actors.values() if any(fnmatchcase(a.name, w) for w in chosen.wildcards)]
        return [found for actor in actors if (found := self._detect(actor, eye, chosen.radius_m))]

    def _capture(self, camera: str, image_type: int) -> tuple[str, int]:
        if not 0 <= image_type < (12 if self._level.dialect.segments_by_component else 10):
            raise WouldCrashError(f"there is no image type {image_type}")
        return self._pawn.camera(camera).name, image_type

    def _global_pose(self, camera: str) -> WirePose:
        pose = self._pawn.camera_pose(camera)
        return pose._replace(position=shifted(pose.position, self._pawn.origin))

    def _image(self, request: ImageRequest, with_depth: bool) -> ImageResponse:
        name, kind = request.camera_name, request.image_type
        self._active.add(self._capture(name, kind))
        pose = self._pawn.camera_pose(name)
        response = ImageResponse(
            camera_position=pose.position,
            camera_orientation=pose.orientation,
            time_stamp=time.time_ns(),
            **request._asdict(),
        )
        if kind > max(ImageType):
            return response._replace(message=f"capture serve does not draw image type {kind}")
        lens = self._pawn.lens(name, kind)
        payload = self._pictures.payload(request, lens, self._global_pose(name), with_depth)
        response = response._replace(width=lens.width, height=lens.height)
        if request.pixels_as_float:
            return response._replace(image_data_float=payload)
        return response._replace(image_data_uint8=payload)

    def _detect(self, actor: Actor, camera: Camera, radius_m: float) -> DetectionInfo | None:
        """As in Unreal, the box is that of the world-aligned bounds, so it is loose and varies with the angle."""
        placed = self._level.placed(actor)
        if placed is None or math.dist(placed.spot.position_m, camera.pose.position_m) > radius_m:
            return None
        bounds = self._level.simulator.bounds(placed)
        corners = np.array(list(product(*zip(bounds.min(axis=0), bounds.max(axis=0), strict=True))))
        box = camera.box_around(corners).clipped(camera.lens.frame)
        if not box.area:
            return None
        points = np.array([corners[0], corners[-1], placed.spot.position_m])
        low, high, feet = ((points - camera.pose.position_m) @ camera.pose.rotation)[:, [2, 0, 1]].tolist()
        return DetectionInfo(
            actor.name,
            geo_point(actor.pose.position),
            Box2D(Vector2r(float(box.left), float(box.top)), Vector2r(float(box.right), float(box.bottom))),
            Box3D(Vector3r(*low), Vector3r(*high)),
            WirePose(Vector3r(*feet)),
        )
