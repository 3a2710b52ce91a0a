"""The arrays that one call of the renderer reads and writes."""

from typing import NamedTuple

from airsim_capture.simulators.embedded.arrays import Floats, Ints

FIRST_PERSON_ID = 1 << 17
"""Triangle ids: 0 is the sky, the town's start at 1, and people's start here."""

MAX_PEOPLE = 255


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
    """(N, 3): first triangle, end, and 1 if upright. Ground comes first, each layer over the ones before."""


class Daylight(NamedTuple):
    palette: Floats
    shadow_keys: Ints
    shadow_matrix: Floats


class Crowd(NamedTuple):
    points: Floats
    """(V, 3) in the world."""
    vertices: Floats
    """(V, 5): u, v and light."""
    triangles: Ints
    """(T, 4): three vertices and a material."""
    materials: Ints
    """(M, 5): its texture's start and bits, the texture's side in millimetres, its `Part`, and who wears it."""
    texels: Ints
    spheres: Floats
    """(P, 4)."""
    ranges: Ints
    """(P + 1, 2): each person's first vertex and first triangle."""
    footprints: Floats
    """(P, 7, 3), as in `LitPerson`."""
    footprint_texels: Ints
    """(P, N)."""


class Workspace(NamedTuple):
    """One thread's memory. All but `layer`, which stays zero between uses, may hold anything."""

    keys: Ints
    """(2H, 2W): four samples to a pixel."""
    layer: Ints
    """(2H, 2W): one person alone."""
    dimming: Floats
    """(H, W, 2): the share of sunlight and of brightness that people leave on the ground."""
    screen: Ints
    """(V, 3): people's projected vertices."""
    planes: Floats
    """(T, 18): the town's triangles in this view, as `set_up_town` leaves them."""


class Layers(NamedTuple):
    image: Ints
    instances: Ints
    parts: Ints
    depth_m: Floats
    samples: Ints
    """(P, 2): how many samples each person covers, and how many of them are seen."""
