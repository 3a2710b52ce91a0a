"""Image codecs. OpenCV's BGR stops here: everything past this file is RGB."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.errors import InputError


def encode_png(image: Pixels) -> bytes:
    """`image` is RGB (H, W, 3) or one channel (H, W)."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(".png", stored)[1].tobytes()


def encode_jpeg(image: Pixels, quality: int) -> bytes:
    """`image` is RGB (H, W, 3). Colour keeps its full resolution, since a far person is only a few pixels wide."""
    options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def encode_depth(depth_m: NDArray[np.float32]) -> bytes:
    """As a float TIFF: 16-bit PNG would have to choose between range and precision."""
    return cv2.imencode(".tiff", depth_m)[1].tobytes()


def decode_depth(encoded: bytes | Pixels, source: object = "The depth map") -> NDArray[np.float32]:
    return _decode(encoded, cv2.IMREAD_UNCHANGED, source).astype(np.float32, copy=False)


def decode_rgb(encoded: bytes | Pixels, source: object = "The image") -> Pixels:
    """Any common format, depth and orientation as upright RGB (H, W, 3). `source` names it in the error."""
    return cast(Pixels, cv2.cvtColor(_decode(encoded, cv2.IMREAD_COLOR, source), cv2.COLOR_BGR2RGB))


def decode_gray(encoded: bytes | Pixels, source: object = "The image") -> Pixels:
    return _decode(encoded, cv2.IMREAD_GRAYSCALE, source)


def read_rgb(path: Path) -> Pixels:
    # cv2.imread cannot open accented paths on Windows.
    return decode_rgb(path.read_bytes(), path)


def _decode(encoded: bytes | Pixels, mode: int, source: object) -> Pixels:
    buffer = np.frombuffer(encoded, np.uint8) if isinstance(encoded, bytes) else encoded
    image = cv2.imdecode(buffer, mode) if buffer.size else None
    if image is None:
        raise InputError(f"{source} cannot be decoded: it is cut off, damaged or no picture.")
    return cast(Pixels, image)
