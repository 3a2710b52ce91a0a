"""Random changes to training crops."""

import math
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from airsim_capture import Pixels
from reid.models.card import Preprocessing
from reid.models.preprocessing import to_input_size
from reid.training.recipe import Augmentation

# Mostly the averaging that a sensor does, but not only, so that the model is not tied to one way of shrinking.
_SHRINK_FILTERS = (cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4)


def augment(image: Pixels, settings: Augmentation, size: Preprocessing, random: Generator) -> Pixels:
    """RGB (H, W, 3) of any size -> RGB at the network's input size."""
    changed: NDArray[Any] = _jitter_box(image, settings.box_jitter, random)
    if random.random() < settings.shrink:
        changed = _shrink(changed, settings.shrink_heights_px, random)
        if random.random() < settings.compress:
            changed = _compress(changed, int(random.integers(60, 96)))
    changed = to_input_size(changed, size)
    if random.random() < settings.flip:
        changed = cv2.flip(changed, 1)
    gains = (1 + settings.brightness * random.uniform(-1, 1)) * (1 + settings.color_balance * random.uniform(-1, 1, 3))
    changed = cv2.transform(changed, np.diag(gains))
    if random.random() < settings.erase:
        _erase(changed, random)
    return cast(Pixels, changed)


def _jitter_box(image: Pixels, share: float, random: Generator) -> NDArray[Any]:
    height, width = image.shape[:2]
    moves = np.rint(random.uniform(-share, share, 4) * (height, height, width, width)).astype(int)
    if moves[:2].sum() >= height or moves[2:].sum() >= width:
        return image
    top, bottom, left, right = np.maximum(moves, 0).tolist()
    inside = image[top : height - bottom, left : width - right]
    top, bottom, left, right = np.maximum(-moves, 0).tolist()
    return cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _shrink(image: NDArray[Any], heights_px: tuple[int, int], random: Generator) -> NDArray[Any]:
    scale = math.exp(random.uniform(*np.log(sorted(heights_px)))) / image.shape[0]
    if scale >= 1:
        return image
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=int(random.choice(_SHRINK_FILTERS)))


def _compress(image: NDArray[Any], quality: int) -> NDArray[Any]:
    encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))[..., ::-1]


def _erase(image: NDArray[Any], random: Generator) -> None:
    sides = np.array(image.shape[:2])
    height, width = size = np.ceil(sides * random.uniform((0.1, 0.2), (0.4, 0.8))).astype(int)
    top, left = random.integers(0, sides - size + 1)
    image[top : top + height, left : left + width] = random.integers(0, 256, 3)
