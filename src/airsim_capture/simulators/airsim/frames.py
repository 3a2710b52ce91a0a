"""Image replies as arrays, checked. A failed capture is no RPC error: it comes back as an empty or flat picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.errors import ViewError
from airsim_capture.geometry.boxes import Box
from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.structs import ImageResponse

SKY_M = 10_000.0
"""Unreal reports the sky as some huge depth; from here on it counts as infinite."""


@dataclass(frozen=True, slots=True, eq=False)
class ColourFrame:
    raw: Pixels
    """(H, W, 3 or 4) as sent. Only the part that is used is ever converted."""
    is_rgb: bool

    @classmethod
    def of(cls, response: ImageResponse, dialect: Dialect) -> "ColourFrame":
        payload = np.frombuffer(response.image_data_uint8, np.uint8)
        return cls(payload.reshape(response.height, response.width, -1), dialect.sends_rgb)

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.raw.shape[1], self.raw.shape[0])

    def rgb(self, window: Box | None = None) -> Pixels:
        """(H, W, 3), a copy. Alpha is dropped, since Unreal 5 may leave it at zero."""
        part = self.raw[(window or self.frame).slices(self.frame)]
        if self.is_rgb or not part.size:
            return part[..., :3].copy()
        return np.asarray(cv2.cvtColor(part, cv2.COLOR_BGR2RGB if part.shape[2] == 3 else cv2.COLOR_BGRA2RGB))

    def is_flat(self) -> bool:
        return all((pixels[..., :3] == pixels[0, 0, :3]).all() for pixels in (self.raw[::32, ::32], self.raw))

    def equals(self, other: "ColourFrame") -> bool:
        return np.array_equal(self.raw[::32, ::32], other.raw[::32, ::32]) and np.array_equal(self.raw, other.raw)


def depth_of(response: ImageResponse, window: Box | None = None) -> NDArray[np.float32]:
    """(H, W) metres along the optical axis, infinite for the sky."""
    payload = np.asarray(response.image_data_float)
    frame = Box(0, 0, response.width, response.height)
    depth = payload.reshape(response.height, response.width)[(window or frame).slices(frame)].astype(np.float32)
    depth[~(depth < SKY_M)] = np.inf
    return depth


def depth_in(response: ImageResponse, frame: Box, window: Box) -> NDArray[np.float32]:
    """Depth under a window of the colour frame. If the two differ in size, they still share their width's angle."""
    if (response.width, response.height) == (frame.width, frame.height):
        return depth_of(response, window)
    scale = response.width / frame.width
    rows = (np.arange(window.top, window.bottom) + 0.5 - frame.height / 2) * scale + response.height / 2
    columns = (np.arange(window.left, window.right) + 0.5) * scale
    return depth_of(response).take(rows.astype(int), 0, mode="clip").take(columns.astype(int), 1)


def check_payload(response: ImageResponse) -> None:
    """Old builds send four channels, so the count follows from the length."""
    length = len(response.image_data_float if response.pixels_as_float else response.image_data_uint8)
    channels = (1,) if response.pixels_as_float else (3, 4)
    width, height = response.width, response.height
    if min(width, height) <= 0 or length not in [width * height * count for count in channels]:
        reason = f" ({response.message})" if response.message else ""
        raise ViewError(f"The simulator sent an empty or cut-off image: {width}x{height}, {length:,} values{reason}.")
