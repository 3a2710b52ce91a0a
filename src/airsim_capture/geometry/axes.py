"""Axis conventions.

World: right-handed, in metres, z up. A heading is in degrees clockwise from +x, seen from above.
Camera: OpenCV's axes, with x right, y down and z forward.
AirSim: north-east-down (NED), so its x is ours and its y and z are negated, and its yaw is our heading. Its bodies
have x forward, y right and z down, and its quaternions are Hamilton, body to world, in the order w, x, y, z.
"""

import math
from collections.abc import Sequence

import numpy as np

from airsim_capture.foundation.arrays import Floats

Point = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

_FLIP_Y_AND_Z = np.diag([1.0, -1.0, -1.0])
_CAMERA_TO_BODY = np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def direction(heading_deg: float, elevation_deg: float = 0.0) -> Point:
    """The unit vector along a heading, raised by an elevation."""
    heading, elevation = math.radians(heading_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return level * math.cos(heading), -level * math.sin(heading), math.sin(elevation)


def heading_of(x: float, y: float) -> float:
    """The heading of a level vector, from 0 to 360."""
    return math.degrees(math.atan2(-y, x)) % 360


def flip_ned(point: Sequence[float]) -> Point:
    """A world point in NED, or a NED point in the world: the change is its own inverse."""
    return float(point[0]), -float(point[1]), -float(point[2])


def rotation_from_ned(quaternion: Sequence[float]) -> Floats:
    """Camera-to-world (3, 3) of an AirSim camera whose orientation is (w, x, y, z)."""
    w, x, y, z = np.asarray(quaternion, dtype=float) / np.linalg.norm(quaternion)
    body_to_ned = np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )
    return np.asarray(_FLIP_Y_AND_Z @ body_to_ned @ _CAMERA_TO_BODY)


def rotation_to_ned(camera_to_world: Floats) -> Quaternion:
    """AirSim's orientation (w, x, y, z), with w >= 0, of a camera-to-world rotation (3, 3)."""
    # scipy takes a while to import, and the embedded simulator never comes here.
    from scipy.spatial.transform import Rotation

    x, y, z, w = Rotation.from_matrix(_FLIP_Y_AND_Z @ camera_to_world @ _CAMERA_TO_BODY.T).as_quat(canonical=True)
    return float(w), float(x), float(y), float(z)
