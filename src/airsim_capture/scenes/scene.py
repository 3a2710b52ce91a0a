"""People placed in a place under a light. All of it is frozen and hashable, so simulators can cache by it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from airsim_capture.foundation.arrays import Floats
from airsim_capture.geometry.axes import Point
from airsim_capture.people.person import Person

Activity = Literal["stand", "walk", "phone"]


@dataclass(frozen=True, slots=True)
class Stance:
    activity: Activity = "walk"
    phase: float = 0.15
    """0 to 1 through the walk cycle, or through the activity's variations."""


@dataclass(frozen=True, slots=True)
class Light:
    sun_heading_deg: float = 320.0
    """The direction towards the sun."""
    sun_elevation_deg: float = 50.0
    overcast: float = 0.0
    """0 is full sun; 1 is even light without shadows."""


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
class Scene:
    people: tuple[PlacedPerson, ...]
    """Everyone who is to be seen; it may be nobody."""
    light: Light = Light()
