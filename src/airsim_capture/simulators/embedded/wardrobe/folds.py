"""Folds in cloth. They are laid over a garment anew for each pose, since fixed ones would tell people apart."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from airsim_capture.foundation.arrays import Pixels
from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.simulators.embedded.arrays import Floats, Ints
from airsim_capture.simulators.embedded.painting import Span, noise
from airsim_capture.simulators.embedded.renderer.textures import pack_atlas

Drape = Literal["top", "sleeve", "trousers", "shorts", "skirt"]
VARIANTS = 23


class _Ridges(NamedTuple):
    """A family of folds, in shares of the texture."""

    how_many: int
    heights: Span
    """Where their middles lie, from the top."""
    lengths: Span
    widths: Span
    slants_deg: Span
    """From straight down, to either side."""


_FAMILIES: dict[Drape, tuple[_Ridges, ...]] = {
    "top": (
        _Ridges(13, (0.5, 0.85), (0.4, 0.9), (0.012, 0.035), (0, 14)),
        _Ridges(12, (0.3, 0.8), (0.2, 0.5), (0.01, 0.025), (15, 40)),
        _Ridges(12, (0.68, 0.95), (0.1, 0.28), (0.012, 0.03), (55, 90)),
    ),
    "sleeve": (
        _Ridges(5, (0.3, 0.8), (0.4, 0.8), (0.03, 0.07), (5, 35)),
        _Ridges(8, (0.3, 0.9), (0.3, 0.6), (0.02, 0.05), (55, 90)),
    ),
    "trousers": (
        _Ridges(9, (0.35, 0.85), (0.25, 0.55), (0.025, 0.06), (0, 25)),
        _Ridges(9, (0.2, 0.4), (0.25, 0.5), (0.008, 0.02), (55, 85)),
        _Ridges(8, (0.5, 0.7), (0.25, 0.5), (0.008, 0.02), (55, 85)),
        _Ridges(9, (0.82, 0.98), (0.25, 0.5), (0.008, 0.02), (60, 90)),
    ),
    "shorts": (
        _Ridges(8, (0.6, 0.9), (0.3, 0.7), (0.025, 0.06), (0, 28)),
        _Ridges(11, (0.3, 0.75), (0.25, 0.5), (0.012, 0.03), (45, 85)),
    ),
    "skirt": (_Ridges(26, (0.65, 0.95), (0.7, 1.3), (0.01, 0.028), (0, 5)),),
}
_ALONG = np.array([-1, -0.5, 0, 0.5, 1, 0.5, 0, -0.5])
_THICKNESS = np.array([0, 0.4, 0.5, 0.4, 0, -0.4, -0.5, -0.4])
_NEUTRAL = 128


class Folding(NamedTuple):
    """One garment among a figure's texels."""

    start: int
    bits: int
    drape: Drape
    depth: float
    sheen: float


def folded(texels: Ints, garments: Sequence[Folding], seed: int) -> Ints:
    """A copy of a figure's texels, with every level of each garment shaded."""
    texels = texels.copy()
    for start, bits, drape, depth, sheen in garments:
        shade = _shade(drape, bits, stable_seed(seed, drape) % VARIANTS)
        cloth = texels[start : start + shade.size // 4].view(np.uint8).reshape(shade.shape)
        shaded = cv2.addWeighted(cloth, 1 - depth, cv2.multiply(cloth, shade, scale=1 / _NEUTRAL), depth, 0)
        # Sheen lets ridges show even on black.
        gloss = depth * sheen * 255 / _NEUTRAL
        cv2.addWeighted(shaded, 1, shade, gloss, -gloss * _NEUTRAL, dst=cloth)
    return texels


@cache
def _shade(drape: Drape, bits: int, variant: int) -> Pixels:
    """The bytes (1, N) of a mip-mapped texture that is `_NEUTRAL` where cloth lies flat."""
    generator, side = np.random.default_rng(stable_seed("folds", drape, variant)), 1 << bits
    relief = _relief(_FAMILIES[drape], side, generator)
    down, across = np.gradient(relief)
    shade = 0.24 * relief + 0.55 * down + generator.uniform(-0.4, 0.4) * across + 0.035 * noise(generator, side, 7, 4)
    picture = ((1 + shade.clip(-0.5, 0.25)) * _NEUTRAL / 255).astype(np.float32)
    return pack_atlas([np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB), np.float32)]).texels.view(np.uint8)[None]


def _relief(families: Sequence[_Ridges], side: int, generator: np.random.Generator) -> Floats:
    """Heights (side, side) from -1 to 1, which repeat across. Each fold is a bent sliver that tapers at both ends."""
    twice_round, twist = np.full((side, 2 * side), _NEUTRAL, np.uint8), generator.uniform(0.15, 0.85)
    for count, *spans in families:
        heights, lengths, widths, slants = (generator.uniform(*span, (count, 1)) for span in spans)
        turn = np.radians(slants) * np.sign(generator.random((count, 1)) - twist)
        along = lengths / 2 * _ALONG
        beside = widths * _THICKNESS + lengths * generator.uniform(-0.1, 0.1, (count, 1)) * _ALONG**2
        x = generator.uniform(0.5, 1.5, (count, 1)) + along * np.sin(turn) + beside * np.cos(turn)
        y = heights + along * np.cos(turn) - beside * np.sin(turn)
        outlines = (np.stack([x, y], axis=2) * side * 16).astype(np.int32)
        for outline, level in zip(outlines, generator.choice((0, 20, 50, 210, 250), count).tolist(), strict=True):
            cv2.fillPoly(twice_round, [outline], level, cv2.LINE_AA, 4)
    heights = twice_round.astype(np.float32) / _NEUTRAL - 1
    return np.asarray(cv2.GaussianBlur((heights[:, :side] + heights[:, side:]).clip(-1, 1), (0, 0), 1.15), np.float32)
