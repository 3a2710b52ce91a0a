"""What is laid over a drawn picture: a backdrop and haze."""

import math
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.geometry.axes import Point
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.people.pictures import read_picture
from airsim_capture.scenes.scene import Backdrop
from airsim_capture.scenes.spans import within
from airsim_capture.simulators.embedded.arrays import Floats

HAZE_PER_M = 0.03
_BACKDROP_HEIGHTS_M = (2.6, 6.0)
"""How tall a backdrop would be if it stood beside the person."""
_CROP_M = np.array([1.2, 2.4])
_MOST_BACKDROP_ROWS = 720


def hazed(image: Pixels, depth_m: NDArray[np.float32], haze: float, air: Floats) -> Pixels:
    clear = cv2.exp(np.minimum(depth_m, 1e4) * np.float32(-HAZE_PER_M * haze))
    return cast(Pixels, cv2.blendLinear(image, np.full_like(image, air), clear, 1 - clear))


@lru_cache(64)
def _levels(path: str) -> list[Pixels]:
    """The picture at halving sizes, so that a far view of it does not shimmer."""
    levels = [read_picture(path)]
    while min(levels[-1].shape[:2]) > 8:
        levels.append(cast(Pixels, cv2.pyrDown(levels[-1])))
    return [level for level in levels if len(level) <= _MOST_BACKDROP_ROWS] or levels[-1:]


def over_backdrop(
    on_black: Pixels, on_white: Pixels, backdrop: Backdrop, camera: Camera, window: Box, focus_m: Point
) -> Pixels:
    """Two drawings under plain skies differ by just what shows through. Past its edges the picture is mirrored."""
    tall_m = within(_BACKDROP_HEIGHTS_M, backdrop.zoom)
    tall_px = tall_m * camera.lens.focal_px / max(math.dist(camera.pose.position_m, focus_m), 0.1)
    levels = _levels(backdrop.path)
    picture = next((level for level in levels if len(level) < 1.5 * tall_px), levels[-1])
    size, step = np.array(picture.shape[1::-1]), len(picture) / tall_px
    spare = np.maximum(size - _CROP_M / tall_m * len(picture), 0)
    middle = size / 2 + spare * (backdrop.across - 0.5, backdrop.down - 0.5)
    left, top = middle + step * (window[:2] - camera.project(np.array([focus_m]))[0])
    behind = cv2.warpAffine(
        picture,
        np.array([[step, 0, left], [0, step, top]]),
        (window.width, window.height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return cast(Pixels, cv2.add(on_black, cv2.multiply(behind, cv2.subtract(on_white, on_black), scale=1 / 255)))
