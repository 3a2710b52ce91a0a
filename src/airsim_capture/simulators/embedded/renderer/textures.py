"""Square, repeating, mip-mapped textures, stored one after another in one array of packed texels.

Every row ends with a copy of its first texel, so that a texel and its right-hand neighbour can be read together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel, unsigned
from airsim_capture.simulators.embedded.renderer.lanes import Lanes, floor, gather, truncate

# Masked like this, channels have room to be weighted and summed together.
_RED_BLUE, _GREEN = 0xFF00FF, 0x00FF00


class Atlas(NamedTuple):
    texels: Ints
    """(N,) int32: each texture's levels, from a single texel to the largest."""
    table: Ints
    """(K, 2): where each texture starts, and the base-2 logarithm of its side."""


def _level_start(bits: int) -> int:
    """Where in its texture the level with side 2**bits starts: the sum of s * (s + 1) over the smaller sides s."""
    return (0x55555555 & (1 << 2 * bits) - 1) + (1 << bits) - 1


_start_of = inline(_level_start)


def largest_level(texels: Ints, start: int, bits: int) -> Pixels:
    """A view (S, S, 4) of a texture at full size, as RGBA."""
    return _rows_of(texels, start, bits)[:, :-1]


def _rows_of(texels: Ints, start: int, bits: int) -> Pixels:
    return texels[start + _level_start(bits) : start + _level_start(bits + 1)].view(np.uint8).reshape(1 << bits, -1, 4)


def pack_atlas(pictures: Sequence[Floats]) -> Atlas:
    """Pack RGB pictures (S, S, 3) with values from 0 to 1, whose sides are powers of two."""
    bits = [len(picture).bit_length() - 1 for picture in pictures]
    starts = np.cumsum([0, *(_level_start(each + 1) for each in bits)]).tolist()
    texels, table = np.empty(starts[-1], np.int32), np.array(list(zip(starts, bits, strict=False)), np.int64)
    for (start, side_bits), picture in zip(table.tolist(), pictures, strict=True):
        rows = _rows_of(texels, start, side_bits)
        rows[:, :-1] = cv2.cvtColor(cv2.convertScaleAbs(picture, alpha=255), cv2.COLOR_RGB2RGBA)
        rows[:, -1] = rows[:, 0]
    _fill_smaller_levels(texels, table)
    return Atlas(texels, table)


@kernel
def _fill_smaller_levels(texels: Ints, table: Ints) -> None:
    for texture in range(len(table)):
        for bits in range(table[texture, 1] - 1, -1, -1):
            side, target = 1 << bits, table[texture, 0] + _start_of(bits)
            source = target + side * (side + 1)
            for _ in range(side):
                for column in range(side):
                    upper, lower = source + 2 * column, source + 2 * (column + side) + 1
                    a, b = texels[unsigned(upper)], texels[unsigned(upper + 1)]
                    c, d = texels[unsigned(lower)], texels[unsigned(lower + 1)]
                    red_blue = (a & _RED_BLUE) + (b & _RED_BLUE) + (c & _RED_BLUE) + (d & _RED_BLUE) + 0x20002
                    green = (a & _GREEN) + (b & _GREEN) + (c & _GREEN) + (d & _GREEN) + 0x200
                    texels[unsigned(target + column)] = red_blue >> 2 & _RED_BLUE | green >> 2 & _GREEN
                texels[target + side] = texels[target]
                source, target = source + 4 * side + 2, target + side + 1


@inline
def sample(texels: Ints, start: int, bits: int, u: Lanes, v: Lanes, footprint: float) -> tuple[Lanes, Lanes, Lanes]:
    """Filtered RGB from 0 to 255. `footprint` is the square of a pixel's width, in units of the whole texture."""
    # The bits of a float are a good enough logarithm.
    level = -(int(np.float32(footprint).view(np.int32)) - (127 << 23) >> 16)
    level = min(max(level, 0), bits << 8)
    # Blending two levels only in the middle of the step between them halves the work, and cannot be seen.
    bits, finer = level >> 8, min(max(2 * (level & 255) - 128, 0), 256)
    fixed_u, fixed_v = truncate((u - floor(u)) * 1048576.0), truncate((v - floor(v)) * 1048576.0)
    red_blue = green = fixed_u & 0
    for step in range(finer == 256, 1 + (finer > 0)):
        share, last = finer if step else 256 - finer, (1 << bits + step) - 1
        x, y = (fixed_u >> 12 - bits - step) - 128, (fixed_v >> 12 - bits - step) - 128
        column = (x >> 8 & last) + (start + _start_of(bits + step))
        a, b = gather(texels, column + (y >> 8 & last) * (last + 2), 2)
        c, d = gather(texels, column + ((y >> 8) + 1 & last) * (last + 2), 2)
        lower = (y & 255) * share >> 8
        on_b, on_d = (x & 255) * (share - lower) >> 8, (x & 255) * lower >> 8
        on_a, on_c = share - lower - on_b, lower - on_d
        red_blue += (a & _RED_BLUE) * on_a + (b & _RED_BLUE) * on_b + (c & _RED_BLUE) * on_c + (d & _RED_BLUE) * on_d
        green += (a & _GREEN) * on_a + (b & _GREEN) * on_b + (c & _GREEN) * on_c + (d & _GREEN) * on_d
    return (red_blue & 0xFFFF) * (1 / 256), green * (1 / 65536), (red_blue >> 16 & 0xFFFF) * (1 / 256)
