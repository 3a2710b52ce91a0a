"""Applies camera effects to pixels, in the order of a real camera: lens, sensor, processing, codec."""

import math
from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.images import decode_rgb
from airsim_capture.geometry.boxes import Box
from airsim_capture.scenes.effects import CameraEffects

_LUMA = np.array([0.299, 0.587, 0.114])
_DISPLAY_GAMMA = 2.2
_SHARPEN_RADIUS_PX = 1.5
_LEAST_BLUR_PX = 0.2
_FULL_COLOUR_FROM_QUALITY = 90
"""Below it colour is stored at half the resolution, as in video."""
_GRAIN_PIXELS = 1 << 18
_NOISE_IN_BRIGHTNESS = 0.75


def apply_effects(image: Pixels, effects: CameraEffects) -> Pixels:
    """A person's crop, RGB (H, W, 3), as that camera and detector would have given it.

    Where the box grows past the crop, the pixels at the edge are repeated.
    """
    image = develop(image, effects)
    if not effects.moves_box:
        return image
    whole = Box(0, 0, image.shape[1], image.shape[0])
    box = effects.detected(whole)
    beyond = np.maximum([-box.top, box.bottom - whole.bottom, -box.left, box.right - whole.right], 0)
    top, bottom, left, right = beyond.tolist()
    return cast(Pixels, cv2.copyMakeBorder(image[box.slices(whole)], top, bottom, left, right, cv2.BORDER_REPLICATE))


def develop(image: Pixels, effects: CameraEffects) -> Pixels:
    """All but the box: RGB (H, W, 3) of the same size."""
    generator = np.random.default_rng(effects.seed)
    picture = _toned(_blurred(np.ascontiguousarray(image), effects, generator.normal(0, 0.3)), effects)
    if effects.noise:
        grain = _grain()[generator.integers(_GRAIN_PIXELS // 2) :]
        grain = grain.ravel()[: picture.size] if grain.size >= picture.size else np.resize(grain, picture.size)
        picture = cv2.addWeighted(picture, 1, grain.reshape(picture.shape), effects.noise, 0, dtype=cv2.CV_8U)
    if effects.sharpen:
        soft = cv2.GaussianBlur(picture, (0, 0), _SHARPEN_RADIUS_PX)
        picture = cv2.addWeighted(picture, 1 + effects.sharpen, soft, -effects.sharpen, 0)
    if (quality := round(effects.jpeg_quality)) < 100:
        picture = _compressed(picture, quality)
    return cast(Pixels, picture)


def _compressed(picture: NDArray[Any], quality: int) -> NDArray[Any]:
    full, halved = cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    colour = full if quality >= _FULL_COLOUR_FROM_QUALITY else halved
    options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, colour
    return decode_rgb(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1])


@cache
def _grain() -> NDArray[np.float32]:
    """RGB noise (N, 3) of deviation 1, mostly in brightness. Taking a stretch of it is quicker than drawing anew."""
    normal = np.random.default_rng(0).standard_normal((_GRAIN_PIXELS, 4), np.float32)
    return math.sqrt(_NOISE_IN_BRIGHTNESS) * normal[:, :1] + math.sqrt(1 - _NOISE_IN_BRIGHTNESS) * normal[:, 1:]


def _blurred(picture: NDArray[Any], effects: CameraEffects, motion_angle: float) -> NDArray[Any]:
    if effects.blur_px > _LEAST_BLUR_PX:
        picture = cv2.GaussianBlur(picture, (0, 0), effects.blur_px)
    if effects.motion_px > 1:
        reach = math.ceil(effects.motion_px / 2)
        steps = np.arange(-reach, reach + 1, dtype=np.float32)
        along = steps * math.cos(motion_angle) + steps[:, None] * math.sin(motion_angle)
        beside = steps[:, None] * math.cos(motion_angle) - steps * math.sin(motion_angle)
        streak = ((effects.motion_px + 1) / 2 - np.abs(along)).clip(0, 1) * (1 - np.abs(beside)).clip(0, 1)
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    return picture


def _toned(picture: NDArray[Any], effects: CameraEffects) -> NDArray[Any]:
    balance = np.array([1 + effects.warmth, 1 + effects.tint, 1 - effects.warmth])
    gains = 2 ** (effects.exposure_stops / _DISPLAY_GAMMA) * balance / (balance @ _LUMA)
    sensor = np.array([[1, 0, 0], [0, 1, 0], [-effects.crosstalk, effects.crosstalk, 1]])
    colours = gains[:, None] * (effects.saturation * sensor + (1 - effects.saturation) * _LUMA)
    tones = (np.arange(256) / 255) ** effects.gamma
    tones += effects.contrast * tones * (1 - tones) * (2 * tones - 1)
    curve = effects.black_level + (effects.white_level - effects.black_level) * tones
    return cv2.LUT(cv2.transform(picture, colours), np.rint(255 * curve).astype(np.uint8))
