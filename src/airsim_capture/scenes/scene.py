"""People placed in a place under a light. All of it is frozen and hashable, so simulators can cache by it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.geometry.axes import Point
from airsim_capture.people.person import Person

Activity = Literal["stand", "walk", "phone", "cycle"]
ThingKind = Literal[
    "bicycle", "scooter", "railing", "post", "bin", "bush", "bench", "sign", "crates", "planter", "car", "stall",
    "steps", "wall",
]  # fmt: skip
THING_VARIANTS = 48


@dataclass(frozen=True, slots=True)
class Stance:
    activity: Activity = "walk"
    phase: float = 0.15
    """0 to 1 through the walk cycle, or through the activity's variations."""
    variation: int = 0
    """Any other number than 0 seeds a stride, lean, glance and gesture of its own."""


@dataclass(frozen=True, slots=True)
class Light:
    sun_heading_deg: float = 320.0
    """The direction towards the sun."""
    sun_elevation_deg: float = 50.0
    overcast: float = 0.0
    """0 is full sun; 1 is even light without shadows."""
    haze: float = 0.0
    """0 is clear air; at 1, contrast halves every 23 m."""
    side_light: float = 0.0
    """0 to 1: how much brighter one side of a person is, as beside a wall or a doorway."""
    side_heading_deg: float = 0.0
    side_warmth: float = 0.0
    """The colour of that light, from blue at -1 to orange at 1."""


@dataclass(frozen=True, slots=True)
class Place:
    """A disc of free, level ground."""

    key: str
    center_m: Point
    radius_m: float


@dataclass(frozen=True, slots=True)
class Spot:
    """Where someone's feet are, and which way they face."""

    place: str
    position_m: Point
    heading_deg: float


@dataclass(frozen=True, slots=True)
class PlacedPerson:
    person: Person
    spot: Spot
    stance: Stance = Stance()

    @property
    def middle_m(self) -> Point:
        x, y, z = self.spot.position_m
        return x, y, z + self.person.height_m / 2

    def cylinder(self, radius_m: float) -> Floats:
        """(16, 3) points around the person, at their feet and at their crown: bounds for when the shape is unknown."""
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        ring = np.stack([radius_m * np.cos(angles), radius_m * np.sin(angles), np.zeros(8)], axis=1)
        feet = ring + self.spot.position_m
        return np.concatenate([feet, feet + np.array([0, 0, self.person.height_m])])


@dataclass(frozen=True, slots=True)
class Thing:
    """Its length lies along its spot's heading."""

    kind: ThingKind
    spot: Spot
    variant: int = 0
    """Settles its shape and colours."""
    scale: float = 1.0


@dataclass(frozen=True, slots=True)
class Backdrop:
    """A picture that takes the place of the town. The numbers, from 0 to 1, choose a part of it."""

    path: str
    across: float = 0.5
    down: float = 0.5
    zoom: float = 0.0


@dataclass(frozen=True, slots=True)
class Scene:
    """A simulator draws the people, and as much of the rest as it can."""

    people: tuple[PlacedPerson, ...]
    """Everyone who is to be seen; it may be nobody."""
    light: Light = Light()
    bystanders: tuple[PlacedPerson, ...] = ()
    """They are in no mask."""
    things: tuple[Thing, ...] = ()
    focus_m: Point | None = None
    """The middle of a person whom the place's own buildings and trees must not hide. A backdrop is laid round it."""
    backdrop: Backdrop | None = None
