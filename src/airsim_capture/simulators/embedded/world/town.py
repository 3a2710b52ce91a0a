"""The town's plan: a plaza at the origin, a grid of four streets, and eight blocks round it."""

import math
from itertools import product

import numpy as np

from airsim_capture.scenes.scene import Place, Spot
from airsim_capture.simulators.embedded.renderer.inputs import Scenery
from airsim_capture.simulators.embedded.world import props
from airsim_capture.simulators.embedded.world.solids import Rectangle, Solid, gather, patch

STAGE = Spot("plaza", (0.0, 0.0, 0.0), 0.0)

PLACES = (
    Place("plaza", (0.0, 0.0, 0.0), 12.0),
    Place("market", (42.0, 0.0, 0.0), 4.5),
    Place("park", (-52.0, 0.0, 0.0), 7.0),
    Place("car-park", (0.0, -47.0, 0.0), 5.0),
    Place("campus", (0.0, 41.0, 0.0), 4.5),
    Place("crossing", (28.0, 28.0, 0.0), 4.0),
    Place("high-street", (50.0, -28.0, 0.0), 4.0),
    Place("courtyard", (-44.0, 44.0, 0.0), 5.0),
    Place("back-street", (-28.0, -62.0, 0.0), 3.0),
    Place("square", (-56.0, -55.0, 0.0), 3.0),
)

_STREET_M, _EDGE_M, _HORIZON_M = 28.0, 76.0, 20_000.0
_BUILDINGS = (
    *((62, y, 4, 4) for y in (-14.4, 0, 14.4)),
    *((x, 59, 4, 4) for x in (-14.4, 0, 14.4)),
    *((x, -66, 5, 3) for x in (-10, 10)),
    *((x, y * side, 4, 4) for x, y in ((42, 42), (58, 42), (42, 60), (61, 60)) for side in (1, -1)),
    *((x, y, 4, 4) for x, y in ((-64, 45), (-46, 64), (-42, -42), (-61, -42), (-42, -61))),
)


def build_town() -> Scenery:
    return gather(_ground(), _objects(np.random.default_rng(7)))


def _both_ways(area: Rectangle) -> list[Rectangle]:
    return [area, (area[1], area[0], area[3], area[2])]


def _ground() -> list[Solid]:
    def streets(half_width_m: float) -> list[Rectangle]:
        return [
            area
            for y in (-_STREET_M, _STREET_M)
            for area in _both_ways((-400, y - half_width_m, 400, y + half_width_m))
        ]

    dashes = [
        area
        for y, x in product((-_STREET_M, _STREET_M), range(-75, 75, 6))
        if abs(abs(x + 1.2) - _STREET_M) > 9
        for area in _both_ways((x, y - 0.07, x + 2.4, y + 0.07))
    ]
    zebras = [
        area
        for x, y, bar in product((-22.5, 22.5, -33.5, 33.5), (-_STREET_M, _STREET_M), range(-3, 3))
        for area in _both_ways((x - 1.4, y + bar + 0.25, x + 1.4, y + bar + 0.75))
    ]
    bays: list[Rectangle] = [(x, y, x + 0.1, y + 4.8) for x, y in product(np.arange(-17.6, 18, 2.7), (-58.5, -40.5))]
    layers: list[tuple[list[Rectangle], str, int]] = [
        ([(-_HORIZON_M, -_HORIZON_M, _HORIZON_M, _HORIZON_M)], "grass", 0x647648),
        ([(_STREET_M, -_EDGE_M, _EDGE_M, _EDGE_M), (-_EDGE_M, -_EDGE_M, -_STREET_M, -_STREET_M)], "tiles", 0x8E8D8C),
        ([(34, -20, 55, 20)], "bricks", 0x8A8482),
        ([(-22, _STREET_M, 22, 54)], "tiles", 0xB4B0A6),
        ([(-22, -61, 22, -_STREET_M)], "asphalt", 0x727274),
        ([(-58, 34, -34, 58)], "bricks", 0x947C74),
        ([(-_EDGE_M, -2.2, -_STREET_M, 2.2), (-54, -22, -50, 22)], "asphalt", 0xAA9E88),
        (streets(6.5), "tiles", 0xA2A09A),
        (streets(3.7), "plain", 0xB8B6B0),
        (streets(3.5), "asphalt", 0x5C5D60),
        ([(-21.5, -21.5, 21.5, 21.5)], "flags", 0x9C958C),
        (dashes + zebras + bays, "asphalt", 0xCCCCC6),
    ]
    return [(patch(area), texture, colour) for areas, texture, colour in layers for area in areas]


def _is_free(x: float, y: float, room_m: float) -> bool:
    """Whether something of this radius would keep off the places, the roads and the buildings."""
    off_places = all(math.dist((x, y), place.center_m[:2]) > place.radius_m + room_m + 0.6 for place in PLACES)
    off_roads = min(abs(abs(x) - _STREET_M), abs(abs(y) - _STREET_M)) > 4
    indoors = any(abs(x - bx) < nx * 1.6 + 2 and abs(y - by) < ny * 1.6 + 2 for bx, by, nx, ny in _BUILDINGS)
    return off_places and off_roads and not indoors


def _objects(generator: np.random.Generator) -> list[list[Solid]]:
    objects = [props.building(generator, (x, y), (bays_x, bays_y)) for x, y, bays_x, bays_y in _BUILDINGS]
    avenue = [(along, side * 20.0) for along, side in product((-19.0, -9.0, 9.0, 19.0), (1, -1))]
    avenue += [(y, x) for x, y in avenue if abs(x) < 10]
    woods = generator.uniform((-75, -22), (-35, 22), (14, 2)).tolist()
    woods += [
        (-63, -63),
        (-68, -56),
        (-64, 64),
        (-17, 38),
        (17, 38),
        (-37, 55),
        (37, 17),
        (37, -17),
        (-20, -48),
        (20, -48),
    ]
    objects += [props.tree(generator, (x, y)) for x, y in avenue + woods if _is_free(x, y, 2.5)]
    for along, side in product(range(-70, 71, 14), (23.6, -23.6, 32.4, -32.4)):
        x, y = (along, side) if along % 28 else (side, along)
        objects += [props.lamp(generator, (x, y))] * _is_free(x, y, 0.2)
    parked = [(x, y, False) for x, y in product(np.arange(-16.2, 17, 2.7), (-56.2, -38.0)) if generator.random() < 0.6]
    parked += [(x, y, True) for x, y in ((41, -30), (59, -26), (64, -30), (-8, 26), (12, 30), (-45, 30), (5, -26))]
    parked += [(x, y, False) for x, y in ((26, -6), (30, 44), (-30, 10), (-26, -50))]
    objects += [props.car(generator, (x, y), along_x) for x, y, along_x in parked]
    clutter = {"market": (props.stall, props.stall, props.sign), "park": (props.bush, props.bush, props.bench)}
    for place in PLACES:
        kinds = clutter.get(place.key, (props.bush, props.bench, props.litter_bin, props.sign))
        for index, turn in enumerate(np.arange(12) * math.pi / 6 + generator.uniform(0, 0.25, 12)):
            reach_m = place.radius_m + generator.uniform(2.4, 5)
            x, y = place.center_m[0] + reach_m * math.cos(turn), place.center_m[1] + reach_m * math.sin(turn)
            if _is_free(x, y, 1.7) and all(math.dist((x, y), car[:2]) > 3 for car in parked):
                objects.append(kinds[index % len(kinds)](generator, (x, y)))
    return objects
