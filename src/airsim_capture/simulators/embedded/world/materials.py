"""The town's repeating textures. Most are near white, and take their colour from the tint of each face."""

from collections.abc import Callable

import cv2
import numpy as np

from airsim_capture.simulators.embedded.arrays import Floats, ramp
from airsim_capture.simulators.embedded.painting import Canvas, noise

Generator = np.random.Generator


def _mottle(generator: Generator, side: int, strengths: dict[int, float]) -> Floats:
    """Brightness round 1, from noise of several sizes."""
    shade = np.ones((side, side), np.float32)
    for bumps, strength in strengths.items():
        shade += strength * noise(generator, side, bumps, bumps)
    return shade


def _gray(shade: Floats) -> Floats:
    return np.asarray(cv2.cvtColor(shade * np.float32(0.8), cv2.COLOR_GRAY2RGB), np.float32)


def _slabs(generator: Generator, side: int, across: int, down: int, spread: float, joint: float) -> Floats:
    """Slabs laid in a running bond, each a little different in tone."""
    tones = 1 + spread * generator.standard_normal((down, across), np.float32)
    wide, tall = side // across, side // down
    shade = tones.repeat(tall, axis=0).repeat(wide, axis=1)
    shade[::tall] *= joint
    shade[:, ::wide] *= joint
    courses = shade.reshape(down // 2, 2, tall, side)
    courses[:, 1] = np.roll(courses[:, 1], wide // 2, axis=2)
    return _gray(shade * _mottle(generator, side, {4: 0.018, 32: 0.018, 256: 0.025}))


def _foliage(generator: Generator, strengths: dict[int, float]) -> Floats:
    picture = _gray(_mottle(generator, 256, strengths).clip(0.3))
    picture[..., 0] *= 1 + 0.07 * noise(generator, 256, 8, 8)
    return picture


def _facade(generator: Generator, wall: Floats, half_width_m: float, heights_m: tuple[float, float]) -> Canvas:
    """One bay of one storey, 3.2 m each way."""
    canvas, (sill, lintel) = Canvas(128, 3.2, (0, 3.2), np.ones(3)), heights_m
    canvas.colour = wall
    canvas.darken(0.15 * canvas.box(heights=(3.0, 3.08)))
    canvas.darken(0.3 * canvas.box((-half_width_m - 0.12, half_width_m + 0.12), (sill - 0.16, sill - 0.08)))
    canvas.paint(canvas.box((-half_width_m - 0.08, half_width_m + 0.08), (sill - 0.08, lintel + 0.08)), np.full(3, 0.9))
    panes = canvas.box((0.03, half_width_m), heights_m, mirrored=True)
    canvas.paint(panes, np.array([0.2, 0.26, 0.33]))
    canvas.darken(panes * (0.4 * ramp(canvas.z, lintel - 0.35, lintel) + 0.12 * noise(generator, 128, 6, 3)))
    return canvas


def _plaster(generator: Generator) -> Floats:
    return _gray(_mottle(generator, 128, {4: 0.015, 64: 0.015}))


def _shopfront(generator: Generator) -> Floats:
    """Four different shops in a row, each with its sign and the goods in its window."""
    canvas = Canvas(256, 12.8, (0, 3.2), np.full(3, 0.7))
    shelves = generator.normal(0, 0.035, (16, 128, 3)) + generator.normal(0, 0.07, (16, 128, 1))
    stocked = (canvas.z < 1.7) * (canvas.z % 0.4 < 0.28) * (noise(generator, 256, 12, 4) > -0.3)
    goods = np.array([0.22, 0.26, 0.3]) + (shelves.repeat(16, axis=0).repeat(2, axis=1) + 0.13) * stocked[..., None]
    panes = (canvas.box(heights=(0.35, 2.4)) * (canvas.x % 1.6 > 0.12))[..., None]
    canvas.colour += ((goods - canvas.colour) * panes).astype(np.float32)
    for left in (-6.4, -3.2, 0, 3.2):
        canvas.paint(canvas.box((left + 0.1, left + 3.1), (2.5, 3.05)), generator.uniform(0.1, 0.7, 3))
    letters = (
        canvas.box(heights=(2.65, 2.9)) * (noise(generator, 256, 128, 32) > 0) * (np.abs(canvas.x % 3.2 - 1.6) < 1)
    )
    canvas.paint(letters, np.full(3, 0.92))
    return canvas.picture()


def _posters(generator: Generator) -> Floats:
    """Sheets of all sizes pasted over each other, some with lines of print."""
    picture = np.full((256, 256, 3), 0.6, np.float32)
    for side in np.geomspace(70, 8, 110):
        (top, left), (tall, wide) = generator.integers(0, 250, 2), (side * generator.uniform(0.5, 1.3, 2)).astype(int)
        sheet = picture[top : top + tall, left : left + wide]
        sheet[:] = generator.uniform(0.2, 0.9) + generator.normal(0, generator.choice((0.02, 0.16)), 3)
        if generator.random() < 0.5:
            lines = sheet[3:-3:4, 3:-3]
            lines *= generator.choice((0.3, 1.0), (*lines.shape[:2], 1))
    return picture.clip(0.03, 1)


def _doors(generator: Generator) -> Floats:
    """Tall panes in frames, with the dim shapes of what is behind and before them."""
    canvas = Canvas(256, 6.4, (0, 3.2), np.full(3, 0.5))
    canvas.colour += 0.035 * np.dstack([noise(generator, 256, 12, 5) for _ in range(3)])
    canvas.darken(0.3 * noise(generator, 256, 14, 3) + 0.15 * noise(generator, 256, 40, 12))
    frames = (canvas.x % 1.0667 < 0.06) | (canvas.z < 0.12) | (np.abs(canvas.z - 2.25) < 0.04)
    canvas.paint(frames * 0.8 + 0.2 * canvas.box(heights=(1.05, 1.13)), np.ones(3))
    return canvas.picture()


def _shutter(generator: Generator) -> Floats:
    return _gray(_mottle(generator, 64, {4: 0.03}) * np.tile(np.array([1.1, 1, 0.9, 0.55], np.float32), 16)[:, None])


TEXTURES: dict[str, tuple[tuple[float, float], Callable[[Generator], Floats]]] = {
    "plain": ((2.0, 2.0), _plaster),
    "flags": ((4.8, 4.8), lambda generator: _slabs(generator, 512, 8, 16, 0.035, 0.72)),
    "tiles": ((3.2, 3.2), lambda generator: _slabs(generator, 256, 8, 8, 0.065, 0.6)),
    "bricks": ((2.0, 2.0), lambda generator: _slabs(generator, 256, 8, 16, 0.1, 0.6)),
    "asphalt": (
        (5.0, 5.0),
        lambda generator: _gray(_mottle(generator, 256, {4: 0.04, 16: 0.04, 64: 0.035, 256: 0.06})),
    ),
    "grass": ((6.0, 6.0), lambda generator: _foliage(generator, {4: 0.04, 32: 0.06, 256: 0.13})),
    "leaves": ((4.0, 4.0), lambda generator: _foliage(generator, {16: 0.15, 64: 0.27})),
    "windows": ((3.2, 3.2), lambda generator: _facade(generator, _plaster(generator), 0.7, (1.0, 2.5)).picture()),
    "glazing": ((3.2, 3.2), lambda generator: _facade(generator, _plaster(generator), 1.45, (0.9, 2.7)).picture()),
    "masonry": (
        (3.2, 3.2),
        lambda generator: _facade(generator, _slabs(generator, 128, 8, 32, 0.06, 0.85), 0.55, (0.9, 2.6)).picture(),
    ),
    "shops": ((12.8, 3.2), _shopfront),
    "posters": ((4.8, 3.2), _posters),
    "doors": ((6.4, 3.2), _doors),
    "shutter": ((1.2, 1.2), _shutter),
}
"""For each texture, the metres that it covers across and up, and its painter."""
