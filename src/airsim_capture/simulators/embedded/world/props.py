"""Buildings, trees, cars and street furniture."""

from typing import TypeVar

import numpy as np

from airsim_capture.simulators.embedded.world.solids import Solid, block, lathe

Generator = np.random.Generator
Middle = tuple[float, float]
Option = TypeVar("Option")

BAY_M = 3.2
_WALLS = {
    "windows": (0xD2C8B2, 0xC8C8C4, 0xD8BE98, 0xB4BCC4, 0xC9A892),
    "glazing": (0xB8BEC6, 0xA0A6AA, 0xCCCAC4),
    "masonry": (0xB0765C, 0xA88C74, 0x9A6656),
}
_GREENS = (0x4A6E34, 0x3E6232, 0x5C7C3A, 0x466838)
_PAINTS = (0xD8D8D8, 0x24262A, 0x9A9EA4, 0x8C2424, 0x2C4470, 0x5A5E62, 0xC8C4B8)
_BRIGHT = (0xB03A32, 0x2E62A0, 0x3A7C4C, 0xD0A838, 0xD8D8D4, 0xC8702C)
_IRON = 0x3A3D40


def any_of(generator: Generator, options: tuple[Option, ...]) -> Option:
    return options[generator.integers(len(options))]


def building(generator: Generator, middle: Middle, bays: tuple[int, int]) -> list[Solid]:
    """Its corners lie on whole bays, where the windows' texture repeats."""
    half_x, half_y = bays[0] * BAY_M / 2, bays[1] * BAY_M / 2
    middle = round((middle[0] - half_x) / BAY_M) * BAY_M + half_x, round((middle[1] - half_y) / BAY_M) * BAY_M + half_y
    style = list(_WALLS)[generator.integers(3)]
    colour, eaves_m = any_of(generator, _WALLS[style]), BAY_M * int(generator.integers(2, 6))
    pitched = generator.random() < 0.4 and style != "glazing"
    shops = generator.random() < 0.6
    solids: list[Solid] = [
        (block(middle, (half_x, half_y), 0, BAY_M)[:8], "shops" if shops else style, 0xC8C8C8 if shops else colour),
        (block(middle, (half_x, half_y), BAY_M, eaves_m)[:8], style, colour),
    ]
    if pitched:
        return [*solids, (block(middle, (half_x, half_y), eaves_m, eaves_m + 3, 0.3), "bricks", 0x86584A)]
    roof = block(middle, (half_x, half_y), eaves_m, eaves_m + 0.5)
    plant = block((middle[0] + 1.5, middle[1] - 1), (1.8, 1.3), eaves_m + 0.5, eaves_m + 2)
    return [*solids, (roof[:8], "plain", colour), (roof[8:], "asphalt", 0x8A8986), (plant, "plain", 0xB0B0AE)]


def _clump(generator: Generator, middle: Middle, height_m: float, radius_m: float, colour: int) -> Solid:
    profile = [(-0.8, 0.03), (-0.6, 0.68), (-0.1, 1.0), (0.45, 0.82), (0.82, 0.35)]
    triangles = lathe(middle, [(height_m + z * radius_m, r * radius_m) for z, r in profile])
    # The same point moves the same way in every triangle that shares it.
    lumps = np.sin(triangles[..., [1, 2, 0]] * 3 / radius_m + triangles * 4 / radius_m + generator.uniform(0, 6, 3))
    return triangles + 0.13 * radius_m * lumps, "leaves", colour


def tree(generator: Generator, middle: Middle) -> list[Solid]:
    size, colour = generator.uniform(0.8, 1.25), any_of(generator, _GREENS)
    solids: list[Solid] = [(lathe(middle, [(0, 0.2 * size), (4 * size, 0.12 * size)], 6), "asphalt", 0x5C4A3A)]
    solids.append(_clump(generator, middle, 5.6 * size, 1.8 * size, colour))
    for turn in generator.uniform(0, 6) + np.arange(3) * 2.1:
        beside = middle[0] + 1.3 * size * np.cos(turn), middle[1] + 1.3 * size * np.sin(turn)
        solids.append(_clump(generator, beside, generator.uniform(3.9, 4.7) * size, 1.45 * size, colour))
    return solids


def bush(generator: Generator, middle: Middle) -> list[Solid]:
    radius_m = generator.uniform(0.5, 0.9)
    return [_clump(generator, middle, 0.6 * radius_m, radius_m, any_of(generator, _GREENS))]


def car(generator: Generator, middle: Middle, along_x: bool) -> list[Solid]:
    def part(
        ahead: float, length: float, width: float, low: float, high: float, top: float = 1.0
    ) -> np.typing.NDArray[np.floating]:
        if along_x:
            return block((middle[0] + ahead, middle[1]), (length, width), low, high, top)
        return block((middle[0], middle[1] + ahead), (width, length), low, high, top)

    paint, cabin = any_of(generator, _PAINTS), part(-0.25, 1.4, 0.82, 0.9, 1.42, 0.72)
    return [
        (part(0, 2.15, 0.88, 0.25, 0.9, 0.96), "plain", paint),
        (cabin[:8], "plain", 0x2A343E),
        (cabin[8:], "plain", paint),
        *((part(ahead, 0.3, 0.9, 0, 0.58), "plain", 0x1C1C1E) for ahead in (-1.35, 1.35)),
    ]


def lamp(_: Generator, middle: Middle) -> list[Solid]:
    post = lathe(middle, [(0, 0.09), (1, 0.06), (4.2, 0.045)], 5)
    return [(post, "plain", _IRON), (lathe(middle, [(4.2, 0.05), (4.35, 0.22), (4.6, 0.18)], 5), "plain", 0xE0E0D8)]


def bench(_: Generator, middle: Middle) -> list[Solid]:
    x, y = middle
    return [
        (block(middle, (0.9, 0.24), 0.4, 0.47), "plain", 0x8A6642),
        (block((x, y + 0.24), (0.9, 0.03), 0.55, 0.88), "plain", 0x8A6642),
        *((block((x + end, y + 0.03), (0.04, 0.25), 0, 0.6), "plain", _IRON) for end in (-0.75, 0.75)),
    ]


def litter_bin(generator: Generator, middle: Middle) -> list[Solid]:
    return [(lathe(middle, [(0, 0.24), (0.85, 0.29), (0.95, 0.2)]), "plain", any_of(generator, (_IRON, *_BRIGHT[:3])))]


def sign(generator: Generator, middle: Middle) -> list[Solid]:
    half_sizes = (0.5, 0.06) if generator.random() < 0.5 else (0.06, 0.5)
    return [
        (block(middle, half_sizes, 0, 0.5), "plain", _IRON),
        (block(middle, half_sizes, 0.5, 2), "shops", any_of(generator, _BRIGHT)),
    ]


def stall(generator: Generator, middle: Middle) -> list[Solid]:
    x, y = middle
    return [
        (block(middle, (1.1, 0.6), 0, 0.85), "bricks", 0x9A7A56),
        (block(middle, (1.0, 0.5), 0.85, 1.05, 0.8), "leaves", any_of(generator, _BRIGHT)),
        (block(middle, (1.4, 1.0), 2.2, 2.8, 0.2), "plain", any_of(generator, _BRIGHT)),
        *((block((x + end, y), (0.03, 0.03), 0.85, 2.3), "plain", _IRON) for end in (-1.05, 1.05)),
    ]
