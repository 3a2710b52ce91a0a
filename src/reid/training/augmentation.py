"""Random changes to training crops."""

import math
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_GROUPS, ATTRIBUTE_NAMES, UNKNOWN, Pixels
from reid.models.card import Preprocessing
from reid.models.preprocessing import to_input_size
from reid.training.recipe import Augmentation

# Mostly the averaging that a sensor does, but not only, so that the model is not tied to one way of shrinking.
_SHRINK_FILTERS = (cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4)
_CODECS = ((".jpg", cv2.IMWRITE_JPEG_QUALITY), *2 * [(".webp", cv2.IMWRITE_WEBP_QUALITY)])
SPOILED_FROM_PX = 24
"""A smaller crop is only ever averaged: aliasing or a codec would leave nothing to learn from."""


class Augmented(NamedTuple):
    image: Pixels
    """RGB, at the network's input size."""
    is_shrunk: bool


def augment(image: Pixels, settings: Augmentation, size: Preprocessing, random: Generator) -> Augmented:
    """`image` is RGB (H, W, 3) of any size."""
    changed: NDArray[Any] = _jitter_box(image, settings.box_jitter, random)
    if random.random() < settings.flip:
        changed = cv2.flip(changed, 1)
    gains = (1 + settings.brightness * random.uniform(-1, 1)) * (1 + settings.color_balance * random.uniform(-1, 1, 3))
    changed = cv2.transform(changed, np.diag(gains))
    height_px = _drawn_height_px(settings, random)
    if is_shrunk := height_px < len(changed):
        changed = _shrink(changed, int(height_px), settings.compress, random)
    elif random.random() < settings.erase:
        _erase(changed, random)
    return Augmented(to_input_size(cast(Pixels, changed), size), is_shrunk)


def recoloured_labels(labels: NDArray[np.int8]) -> NDArray[np.int8]:
    """(N, 26) labels, as they are once red and blue are swapped: only black, white and gray are still known."""
    labels = labels.copy()
    for garment in (ATTRIBUTE_GROUPS["upper_color"], ATTRIBUTE_GROUPS["lower_color"]):
        neutral = np.isin(ATTRIBUTE_NAMES, [name for name in garment if name.endswith(("black", "white", "gray"))])
        labels[np.ix_((labels[:, neutral] != 1).all(axis=1), np.isin(ATTRIBUTE_NAMES, garment))] = UNKNOWN
    return labels


def _jitter_box(image: Pixels, share: float, random: Generator) -> NDArray[Any]:
    height, width = image.shape[:2]
    moves = np.rint(random.uniform(-share, share, 4) * (height, height, width, width)).astype(int)
    if moves[:2].sum() >= height or moves[2:].sum() >= width:
        return image
    top, bottom, left, right = np.maximum(moves, 0).tolist()
    inside = image[top : height - bottom, left : width - right]
    top, bottom, left, right = np.maximum(-moves, 0).tolist()
    return cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _drawn_height_px(settings: Augmentation, random: Generator) -> float:
    if random.random() >= settings.shrink:
        return math.inf
    heights_px = settings.tiny_heights_px if random.random() < settings.tiny else settings.shrink_heights_px
    return round(math.exp(random.uniform(*np.log(sorted(heights_px)))))


def _shrink(image: NDArray[Any], height_px: int, compress: float, random: Generator) -> NDArray[Any]:
    size = max(1, round(image.shape[1] * height_px / len(image))), height_px
    if height_px < SPOILED_FROM_PX:
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    small = cv2.resize(image, size, interpolation=int(random.choice(_SHRINK_FILTERS)))
    return _compress(small, random) if random.random() < compress else small


def _compress(image: NDArray[Any], random: Generator) -> NDArray[Any]:
    suffix, quality = _CODECS[random.integers(len(_CODECS))]
    encoded = cv2.imencode(suffix, image[..., ::-1], [quality, int(random.integers(65, 96))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))[..., ::-1]


def _erase(image: NDArray[Any], random: Generator) -> None:
    sides = np.array(image.shape[:2])
    height, width = size = np.ceil(sides * random.uniform((0.1, 0.2), (0.4, 0.8))).astype(int)
    top, left = random.integers(0, sides - size + 1)
    image[top : top + height, left : left + width] = random.integers(0, 256, 3)
