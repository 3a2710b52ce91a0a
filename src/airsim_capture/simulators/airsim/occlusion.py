"""Estimates how much of a person is hidden. Unreal draws only what is seen, so the whole outline is never known."""

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Floats, Pixels
from airsim_capture.geometry.boxes import Box
from airsim_capture.geometry.camera import Camera
from airsim_capture.scenes.scene import PlacedPerson

SPINE_SHARES = np.linspace(0.1, 0.85, 16)
"""Heights, as shares of the person's, at which some part of them should be seen near their axis."""
HALF_WIDTH_M = 0.3
DEPTH_STEP = 2.0**-9
"""Depth passes through half precision."""


def nearest_depth_m(bounds_m: Floats, camera: Camera) -> float:
    """Whatever is nearer to the camera than this stands in front of the person."""
    return float(((bounds_m - camera.pose.position_m) @ camera.pose.rotation[:, 2]).min()) * (1 - DEPTH_STEP)


def share_in_mask(mask: Pixels, window: Box, placed: PlacedPerson, camera: Camera) -> float:
    """The share of the person's height along which the mask shows anything. Parts outside the frame do not count."""
    spine = _spine(placed, camera, window)
    pixels_per_m = camera.lens.focal_px / float(np.linalg.norm(camera.pose.position_m - placed.middle_m))
    across = HALF_WIDTH_M * pixels_per_m
    # Seen from above, a foot that is put forward also moves up or down the picture.
    down = (0.03 + HALF_WIDTH_M * abs(camera.pose.rotation[2, 2])) * pixels_per_m + 1
    bands = [Box.covering(x - across, y - down, x + across, y + down) for x, y in spine.tolist()]
    return sum(bool(mask[band.slices(window)].any()) for band in bands) / len(bands) if bands else float(mask.any())


def share_in_depth(
    depth_m: NDArray[np.float32], window: Box, placed: PlacedPerson, camera: Camera, near_m: float
) -> float:
    columns, rows = (_spine(placed, camera, window) - (window.left, window.top)).astype(int).T
    return float(np.mean(depth_m[rows, columns] >= near_m)) if len(rows) else 1.0


def _spine(placed: PlacedPerson, camera: Camera, window: Box) -> Floats:
    """(K, 2) pixels of the person's upright axis, inside the window."""
    points = np.outer(SPINE_SHARES, (0, 0, placed.person.height_m)) + placed.spot.position_m
    pixels = camera.project(points)
    return np.asarray(pixels[((pixels >= window[:2]) & (pixels < window[2:])).all(axis=1)])
