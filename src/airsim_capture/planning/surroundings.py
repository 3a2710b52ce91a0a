"""Who and what stands near the subject of a random view. All of it is placed by the line of sight, to be seen."""

import math
from functools import lru_cache
from random import Random
from typing import NamedTuple

from airsim_capture.geometry.axes import direction
from airsim_capture.geometry.poses import View
from airsim_capture.people.casts import generated_person
from airsim_capture.planning.preset import MAX_BYSTANDERS, Bystanders
from airsim_capture.scenes.scene import THING_VARIANTS, PlacedPerson, Spot, Stance, Thing, ThingKind

_BEHIND: dict[ThingKind, float] = {
    "bicycle": 14, "scooter": 2, "railing": 2.5, "post": 2.5, "bin": 1, "bush": 1.5, "bench": 0.8, "sign": 1.2,
    "crates": 1, "planter": 2, "car": 0.8, "stall": 0.4, "steps": 1,
}  # fmt: skip
_IN_FRONT: dict[ThingKind, float] = {"bicycle": 5, "scooter": 1, "railing": 3, "post": 1, "crates": 0.6, "planter": 0.8}
_ROOM_M: dict[ThingKind, float] = {"car": 2.0, "stall": 1.2, "bush": 0.7, "steps": 0.9, "bicycle": 0.5, "scooter": 0.5}
_WALLED_SHARE = 0.45
_HIGHEST_FOR_WALLS_DEG = 45
_LEAST_CAMERA_GAP_M = 1.5

_bystander = lru_cache(4 * MAX_BYSTANDERS)(generated_person)


class Sight(NamedTuple):
    """The ground as a camera sees it, round a subject's spot."""

    spot: Spot
    view: View

    @property
    def bearing_deg(self) -> float:
        """From the subject toward the camera."""
        return self.spot.heading_deg + self.view.azimuth_deg

    def at(self, behind_m: float, aside_m: float, heading_deg: float) -> Spot:
        """A heading of 0 faces the camera."""
        toward, across = direction(self.bearing_deg), direction(self.bearing_deg + 90)
        x, y, z = self.spot.position_m
        position = x - behind_m * toward[0] + aside_m * across[0], y - behind_m * toward[1] + aside_m * across[1], z
        return Spot(self.spot.place, position, (self.bearing_deg + heading_deg) % 360)

    @property
    def room_in_front_m(self) -> float:
        return self.view.distance_m * math.cos(math.radians(self.view.elevation_deg)) - _LEAST_CAMERA_GAP_M

    @property
    def depth_seen_m(self) -> float:
        """How far behind the subject the ground is still in their crop."""
        return min(1.5 / math.tan(math.radians(max(self.view.elevation_deg, 1))), 7.0)


def bystanders_near(sight: Sight, wanted: Bystanders, seed: int, draw: Random) -> tuple[PlacedPerson, ...]:
    """They come from a cast of their own, so that nobody is both a subject and a bystander."""
    places = []
    if draw.random() < wanted.behind:
        for row in range(draw.choice((1, 1, 1, 2))):
            behind_m = draw.uniform(0.6, 1 + 0.35 * sight.depth_seen_m) * (row + 1) + row
            places.append((behind_m, draw.choice((-1, 1)) * draw.uniform(0.15, 0.65)))
    if draw.random() < wanted.in_front:
        ahead_m = draw.uniform(0.3, 1.5)
        places.append((-max(min(ahead_m, sight.room_in_front_m), 0), draw.choice((-1, 1)) * draw.uniform(0.42, 0.62)))
    return tuple(
        PlacedPerson(
            _bystander(f"bystanders{seed}", draw.randrange(wanted.cast)),
            sight.at(*place, draw.choice((-sight.view.azimuth_deg, draw.uniform(0, 360)))),
            Stance(draw.choice(("walk", "walk", "stand")), draw.random(), draw.getrandbits(30) + 1),
        )
        for place in places
    )


def clutter_behind(sight: Sight, draw: Random) -> list[Thing]:
    things, farthest_m = [], 0.0
    for kind in draw.choices(list(_BEHIND), list(_BEHIND.values()), k=draw.choice((1, 2, 2, 3))):
        behind_m = 0.8 + _ROOM_M.get(kind, 0.2) + draw.random() * 0.8 * sight.depth_seen_m
        aside_m, turn_deg = draw.uniform(-0.8, 0.8), draw.gauss(90, 25)
        farthest_m = max(farthest_m, behind_m)
        if kind == "bicycle":  # Parked in a row.
            turn_deg, count = draw.uniform(0, 360), draw.choice((1, 3, 4, 5))
            for place in range(count):
                spot = sight.at(behind_m + draw.uniform(0, 1), 0.45 * (place - count // 2), draw.gauss(turn_deg, 12))
                things.append(_any(kind, spot, draw))
        else:
            things.append(_any(kind, sight.at(behind_m, aside_m, turn_deg), draw))
    if draw.random() < _WALLED_SHARE and sight.view.elevation_deg < _HIGHEST_FOR_WALLS_DEG:
        behind_m = draw.choice((draw.uniform(1.2, 2.5), farthest_m + draw.uniform(0.5, 2)))
        things.append(_any("wall", sight.at(behind_m, draw.uniform(-2.2, 2.2), draw.gauss(90, 8)), draw))
    return things


def obstacle_in_front(sight: Sight, draw: Random) -> Thing:
    """It covers some of the legs, or a strip down one side."""
    kind = draw.choices(list(_IN_FRONT), list(_IN_FRONT.values()))[0]
    ahead_m = max(min(draw.uniform(0.7, 1.1 + 0.2 * sight.depth_seen_m), sight.room_in_front_m), 0.7)
    aside_m = draw.choice((-1, 1)) * draw.uniform(*{"post": (0.18, 0.4), "bicycle": (0, 0.8)}.get(kind, (0.3, 0.9)))
    return _any(kind, sight.at(-ahead_m, aside_m, draw.choice((90, 270)) + draw.uniform(-20, 20)), draw)


def ridden_bicycle(rider: PlacedPerson, draw: Random) -> Thing:
    return Thing("bicycle", rider.spot, draw.randrange(THING_VARIANTS), rider.person.height_m / 1.7)


def _any(kind: ThingKind, spot: Spot, draw: Random) -> Thing:
    return Thing(kind, spot, draw.randrange(THING_VARIANTS))
