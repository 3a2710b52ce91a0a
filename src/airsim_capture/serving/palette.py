"""Segmentation colours. A few ids have the colours that the servers document; the rest are made up, and distinct.

Real builds differ from their own tables too, so a script should learn an id's colour from a picture.
"""

from airsim_capture.simulators.airsim.dialects import Dialect

Colour = tuple[int, int, int]

_STENCIL: dict[int, Colour] = {0: (0, 0, 0), 1: (153, 108, 6), 2: (112, 105, 191), 42: (92, 31, 106), 255: (255,) * 3}
_COMPONENT: dict[int, Colour] = {
    0: (255, 255, 255),
    1: (255, 255, 127),
    2: (255, 127, 255),
    3: (255, 127, 127),
    7: (127, 127, 127),
    42: (191, 95, 255),
}
_ODD_SCRAMBLER = 0x9E3779


def segmentation_rgb(dialect: Dialect, object_id: int) -> Colour:
    documented = _COMPONENT if dialect.segments_by_component else _STENCIL
    red, green, blue = (object_id * _ODD_SCRAMBLER % 2**24).to_bytes(3)
    return documented.get(object_id, (red, green, blue))
