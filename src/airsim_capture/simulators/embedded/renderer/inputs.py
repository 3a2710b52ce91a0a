"""The arrays that one call of the renderer reads and writes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.raster import Samples
from airsim_capture.simulators.embedded.renderer.shadows import ShadowMap

MAX_PEOPLE = 255

TRIANGLE_BITS = 14
FIRST_MATERIAL = 1 << 16
"""A sample's id is its surface, then `TRIANGLE_BITS` that count a person's own triangles.

Surface 0 is the sky, the town's triangles count from 1, and people's materials from `FIRST_MATERIAL`.
"""

START, BITS, SIDE_MM, PART, OWNER, FIRST_TRIANGLE = range(6)
"""Columns of `Crowd.materials`: its texture's place and size, its `Part`, who wears it, and their first triangle."""


def material_id(material: int) -> int:
    return FIRST_MATERIAL + material << TRIANGLE_BITS


class Scenery(NamedTuple):
    corners: Floats
    """(T, 3, 6): x, y, z, u, v and a factor on brightness, counter-clockwise as seen from outside."""
    faces: Floats
    """(T, 6): the normal, and a tint on the texture."""
    textures: Ints
    """(T, 2): the rows of the atlas's table."""
    texels: Ints
    spheres: Floats
    """(N, 4): the centre and radius of each object."""
    objects: Ints
    """(N, 2): first triangle and end."""
    ground_faces: int
    """This many triangles come first and lie at z = 0, each over the ones before."""
    fixed_objects: int
    """This many objects are the town's own. A scene put the rest there, and they are never cleared from the stage."""


class Daylight(NamedTuple):
    palette: Floats
    shadows: ShadowMap


class Crowd(NamedTuple):
    points: Floats
    """(V, 3) in the world."""
    uv: Floats
    light: Floats
    triangles: Ints
    """(T, 4): three vertices and an id."""
    materials: Ints
    texels: Ints
    spheres: Floats
    """(P, 4)."""
    ranges: Ints
    """(P + 1, 2): each person's first vertex and first triangle."""
    footprints: Floats
    """(P, 3, 4), as in `LitPerson`."""
    footprint_texels: Ints
    """(P, N)."""


class Workspace(NamedTuple):
    """One thread's memory."""

    camera: Floats
    """The `view` that `visibility` describes."""
    samples: Samples
    alone: Samples
    """One person, before they are added to `samples`. Both are left empty after use."""
    screen: Floats
    """(V, 3): people's projected vertices."""
    planes: Floats
    """(T, 6, 3): the town's triangles in this view, as `draw_town` leaves them."""
    shadowing: Ints
    """The people whose shadows may be in view, up to a -1."""
    packed: Ints
    """(2, 4, W): one row of tiles, as colour with the instance in its top byte, and as parts."""
    depths: Floats
    """(4, W)."""


class Layers(NamedTuple):
    image: Pixels
    """(H, 3 * W)."""
    instances: Pixels
    parts: Pixels
    depth_m: NDArray[np.float32]
    """It and `parts` have no rows if they are not wanted."""
    samples: Ints
    """(P, 2): how many samples each person covers, and how many of them are seen."""
