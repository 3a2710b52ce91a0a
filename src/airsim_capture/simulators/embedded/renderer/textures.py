"""Square, repeating, mip-mapped textures, stored one after another in one array of packed texels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.renderer.jit import inline, kernel, unsigned

# Spread over 64 bits, a texel's channels have room to be weighted and summed all at once.
_LANES = 0x000000FF00FF00FF


class Atlas(NamedTuple):
    texels: Ints
    """(N,) int32: each texture's levels, from the largest to a single texel."""
    table: Ints
    """(K, 2): where each texture starts, and the base-2 logarithm of its side."""


def pack_atlas(pictures: Sequence[Floats]) -> Atlas:
    """Pack RGB pictures (S, S, 3) with values from 0 to 1, whose sides are powers of two."""
    lengths = [(4 * len(picture) ** 2 - 1) // 3 for picture in pictures]
    starts = np.cumsum([0, *lengths])
    table = np.array([(start, len(each).bit_length() - 1) for start, each in zip(starts, pictures, strict=False)])
    texels = np.empty(starts[-1], np.int32)
    for (start, _), picture in zip(table, pictures, strict=True):
        top_level = texels[start : start + len(picture) ** 2].view(np.uint8).reshape(len(picture), -1, 4)
        cv2.cvtColor(cv2.convertScaleAbs(picture, alpha=255), cv2.COLOR_RGB2RGBA, dst=top_level)
    _fill_smaller_levels(texels, table)
    return Atlas(texels, table)


@inline
def _spread(texels: Ints, index: int) -> int:
    texel: int = texels[unsigned(index)] & 0xFFFFFF
    return (texel | texel << 24) & _LANES


@kernel
def _fill_smaller_levels(texels: Ints, table: Ints) -> None:
    for texture in range(len(table)):
        source, side = table[texture, 0], 1 << table[texture, 1]
        while side > 1:
            target = source + side * side
            for row in range(0, side, 2):
                for corner in range(source + row * side, source + (row + 1) * side, 2):
                    total = _spread(texels, corner) + _spread(texels, corner + 1) + 0x200020002
                    total += _spread(texels, corner + side) + _spread(texels, corner + side + 1)
                    mean = total >> 2 & _LANES
                    texels[target] = (mean | mean >> 24) & 0xFFFFFF
                    target += 1
            source, side = source + side * side, side // 2


@inline
def _bilinear(texels: Ints, start: int, bits: int, u: int, v: int) -> int:
    """Blend four texels of the level with side 2**bits. `u` and `v` have 24 fractional bits."""
    x, y, last = (u >> (16 - bits)) - 128, (v >> (16 - bits)) - 128, (1 << bits) - 1
    left, right, across = x >> 8 & last, (x >> 8) + 1 & last, x & 255
    upper, lower, down = start + ((y >> 8 & last) << bits), start + (((y >> 8) + 1 & last) << bits), y & 255
    both = across * down >> 8
    total = _spread(texels, upper + left) * (256 - across - down + both) + _spread(texels, lower + right) * both
    total += _spread(texels, upper + right) * (across - both) + _spread(texels, lower + left) * (down - both)
    return (total + 0x8000800080) >> 8 & _LANES


@inline
def sample(texels: Ints, start: int, bits: int, u: float, v: float, footprint: float) -> tuple[float, float, float]:
    """Filtered RGB from 0 to 255. `footprint` is the square of a pixel's width, in units of the whole texture."""
    # The bits of a float are a good enough logarithm.
    level = (int(np.float32(footprint).view(np.int32)) - (127 << 23) >> 16) + (bits << 8)
    level = min(max(level, 0), bits << 8)
    coarser, share = level >> 8, level & 255
    start += ((1 << 2 * bits + 2) - (1 << 2 * (bits - coarser) + 2)) // 3
    bits -= coarser
    fixed_u, fixed_v = int(u * 16777216.0), int(v * 16777216.0)
    total = _bilinear(texels, start, bits, fixed_u, fixed_v) * (256 - share)
    if share:
        total += _bilinear(texels, start + (1 << 2 * bits), bits - 1, fixed_u, fixed_v) * share
    return (total & 0xFFFF) / 256, (total >> 32) / 256, (total >> 16 & 0xFFFF) / 256
