"""What a scene can put near a person. Each is built round the origin, with its length along x."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.scenes.scene import ThingKind
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.world import props
from airsim_capture.simulators.embedded.world.props import Generator, any_of
from airsim_capture.simulators.embedded.world.solids import Faces, Solid, block, faces_of, lathe, tubes

_ORIGIN = (0.0, 0.0)
_STEEL = (0xD4D6DA, 0xB0B4B8, 0x84888C, 0xE4E4E0)
_DARK = (0x18181A, 0x26282A, 0x343638)
_FRAMES = (*_STEEL, *_DARK, *_DARK, 0x9C2C2C, 0x2C5090, 0x3C8C64, 0xC8A830, 0xC86C90, 0x58A0C0)
_STONE = (0x9A9894, 0x74726E, 0xB8B4AC, 0x56565A, 0x96766A, 0xCCCAC6)
_WALLS = {
    "doors": (0x404448, 0x2A2C32, 0x5C6468, 0x1C1C20, 0x3C4440, 0x24262E, 0x8C949C),
    "posters": (0xCCCCCC, 0x999999, 0x707070),
    "shops": (0xC8C8C8, 0x787878),
    "tiles": _STONE,
    "bricks": (0x9A6656, 0x8A8682, 0xA88C74, 0x625E5C),
    "leaves": (0x34502C, 0x4A6E34, 0x28382A, 0x62804A),
    "shutter": (*_STONE, 0x4A6488),
}
_WALL_ODDS = np.array([5, 2, 1, 1.5, 1, 2.5, 1]) / 14
_WHEEL_M = 0.33


def _rods(radius_m: float, *paths: Sequence[Sequence[float]] | Floats) -> Floats:
    points = [np.asarray(path, float) for path in paths]
    return tubes(
        np.concatenate([path[:-1] for path in points]), np.concatenate([path[1:] for path in points]), radius_m
    )


def _arc(x: float, hub_m: float, radius_m: float, turns: Floats) -> Floats:
    return np.stack([x + radius_m * np.cos(turns), 0 * turns, hub_m + radius_m * np.sin(turns)], axis=1)


def _bicycle(generator: Generator) -> list[Solid]:
    """A rider's hips are 0.12 m behind the origin."""
    rear, front, crank, seat, head = (-0.38, 0, 0.33), (0.7, 0, 0.33), (0.08, 0, 0.28), (-0.1, 0, 0.72), (0.5, 0, 0.84)
    steel, paint, dark = (any_of(generator, colours) for colours in (_STEEL, _FRAMES, _DARK))
    full_turn, hubs = np.linspace(0, 2 * np.pi, 13), (rear[0], front[0])
    crossbar = [seat if generator.random() < 0.5 else (0, 0, 0.48), head]
    spokes = [_arc(x, _WHEEL_M, 0.29, np.array([turn, turn + np.pi])) for x in hubs for turn in (0.2, 1, 1.8, 2.6)]
    solids: list[Solid] = [
        (_rods(0.026, *(_arc(x, _WHEEL_M, 0.31, full_turn) for x in hubs)), "plain", dark),
        (_rods(0.014, *(_arc(x, _WHEEL_M, 0.28, full_turn) for x in hubs)), "plain", steel),
        (_rods(0.004, *spokes), "plain", steel),
        (_rods(0.024, [seat, rear, crank, head, front], [crank, seat], crossbar), "plain", paint),
        (
            _rods(0.017, [head, (0.45, 0, 1.02)], [(0.4, -0.28, 1.02), (0.46, 0, 1.02), (0.4, 0.28, 1.02)]),
            "plain",
            steel,
        ),
        (_rods(0.016, [seat, (-0.14, 0, 0.82)], [(-0.1, 0, 0.71), (-0.62, 0, 0.71), rear]), "plain", steel),
        (block((-0.15, 0), (0.13, 0.08), 0.8, 0.86, 0.8), "plain", dark),
    ]
    if generator.random() < 0.6:
        guards = (_arc(x, _WHEEL_M, 0.36, np.linspace(0.6, 3.1, 5)) for x in hubs)
        solids.append((_rods(0.024, *guards), "plain", any_of(generator, (steel, steel, paint))))
    if generator.random() < 0.5:
        basket = block((0.7, 0), (0.11, 0.14), 0.74, 0.96, 1.2)
        solids.append((basket, "shutter", any_of(generator, (dark, dark, steel))))
    return solids


def _scooter(generator: Generator) -> list[Solid]:
    paint, dark, full_turn = any_of(generator, _FRAMES), any_of(generator, _DARK), np.linspace(0, 2 * np.pi, 9)
    return [
        (_rods(0.07, *(_arc(x, 0.22, 0.17, full_turn) for x in (-0.55, 0.6))), "plain", dark),
        (block((0.05, 0), (0.35, 0.17), 0.18, 0.3), "plain", dark),
        (block((-0.45, 0), (0.38, 0.17), 0.34, 0.66, 0.85), "plain", paint),
        (block((-0.4, 0), (0.36, 0.14), 0.66, 0.76, 0.8), "plain", dark),
        (block((0.48, 0), (0.13, 0.2), 0.36, 0.92, 0.55), "plain", paint),
        (_rods(0.022, [(0.6, 0, 0.22), (0.42, 0, 1.04)], [(0.4, -0.3, 1.04), (0.4, 0.3, 1.04)]), "plain", _STEEL[0]),
        (block((-0.8, 0), (0.15, 0.17), 0.72, 0.98, 0.85), "plain", any_of(generator, (paint, dark))),
    ]


def _railing(generator: Generator) -> list[Solid]:
    top_m, colour = generator.uniform(0.65, 1.05), any_of(generator, (*_STEEL, *_STEEL, *_DARK, 0x2E5840))
    barred = generator.random() < 0.4
    rails = [[(-1.6, 0.0, z), (1.6, 0.0, z)] for z in np.linspace(top_m, 0.2, generator.integers(2, 4)).tolist()]
    posts = [[(x, 0.0, 0.0), (x, 0.0, top_m)] for x in np.linspace(-1.6, 1.6, 21 if barred else 4).tolist()]
    return [(_rods(0.03, *rails), "plain", colour), (_rods(0.012 if barred else 0.028, *posts), "plain", colour)]


def _post(generator: Generator) -> list[Solid]:
    radius_m, top_m = generator.uniform(0.03, 0.08), any_of(generator, (1, 3, 4)) * generator.uniform(0.7, 1)
    colour = any_of(generator, (*_STEEL, *_DARK, 0x5C4A3A))
    return [(lathe(_ORIGIN, [(0, radius_m), (top_m, radius_m)]), "plain", colour)]


def _crates(generator: Generator) -> list[Solid]:
    solids: list[Solid] = []
    for middle in generator.uniform((-0.35, -0.1), (0.35, 0.1), (generator.integers(1, 4), 2)).tolist():
        crate = block(
            middle, (generator.uniform(0.12, 0.28), generator.uniform(0.1, 0.2)), 0, generator.uniform(0.25, 0.7)
        )
        solids.append((crate, any_of(generator, ("plain", "posters")), any_of(generator, (*_FRAMES, *[0xA88660] * 6))))
    return solids


def _planter(generator: Generator) -> list[Solid]:
    half_m, top_m = generator.uniform(0.5, 1.5), generator.uniform(0.25, 0.55)
    kerb: Solid = (
        block(_ORIGIN, (half_m, 0.25), 0, top_m),
        any_of(generator, ("tiles", "bricks")),
        any_of(generator, _STONE),
    )
    hedge = block(_ORIGIN, (half_m - 0.05, 0.2), top_m, top_m + generator.uniform(0.05, 0.3), 0.85)
    return [kerb, (hedge, "leaves", any_of(generator, _WALLS["leaves"]))][: generator.integers(1, 3)]


def _steps(generator: Generator) -> list[Solid]:
    colour, count = any_of(generator, _STONE), int(generator.integers(2, 6))
    return [
        (block(_ORIGIN, (2.2, 0.22 * (count - step)), 0.15 * step, 0.15 * step + 0.15), "tiles", colour)
        for step in range(count)
    ]


def _wall(generator: Generator) -> list[Solid]:
    texture = list(_WALLS)[generator.choice(len(_WALLS), p=_WALL_ODDS)]
    top_m = 3.2 if texture in ("doors", "shops") else generator.uniform(1, 3.2)
    return [
        (block(_ORIGIN, (2.6, 0.1), 0, top_m), texture, any_of(generator, _WALLS[texture])),
        (block(_ORIGIN, (2.65, 0.14), 0, generator.uniform(0.03, 0.3)), "tiles", any_of(generator, _STONE)),
    ]


_BUILDERS: dict[ThingKind, Callable[[Generator], list[Solid]]] = {
    "bicycle": _bicycle,
    "scooter": _scooter,
    "railing": _railing,
    "post": _post,
    "crates": _crates,
    "planter": _planter,
    "steps": _steps,
    "wall": _wall,
    "bin": lambda generator: props.litter_bin(generator, _ORIGIN),
    "bush": lambda generator: props.bush(generator, _ORIGIN),
    "bench": lambda generator: props.bench(generator, _ORIGIN),
    "sign": lambda generator: props.sign(generator, _ORIGIN),
    "stall": lambda generator: props.stall(generator, _ORIGIN),
    "car": lambda generator: props.car(generator, _ORIGIN, along_x=True),
}


@lru_cache(1024)
def build_thing(kind: ThingKind, variant: int) -> Faces:
    generator = np.random.default_rng(stable_seed("thing", kind, variant))
    faces = faces_of(_BUILDERS[kind](generator))
    faces.corners[..., 3] += generator.random()  # Each shows another stretch of its texture.
    return faces
