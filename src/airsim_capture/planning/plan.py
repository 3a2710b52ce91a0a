"""What every kind of plan shares."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import ClassVar, Literal, NamedTuple, Protocol

from pydantic import Field

from airsim_capture.foundation.documents import Document
from airsim_capture.foundation.errors import InputError
from airsim_capture.geometry.camera import Camera, Lens
from airsim_capture.geometry.poses import View, orbit_pose
from airsim_capture.people.casts import random_person
from airsim_capture.people.person import DEFAULT_HEIGHT_M, Person
from airsim_capture.scenes.effects import CameraEffects
from airsim_capture.scenes.scene import Place, Scene, Spot
from airsim_capture.scenes.shot import Shot

MAX_CROPS = 20_000_000

Kept = Literal["depth", "frames", "parts"]


class Ground(Protocol):
    """The part of a simulator that a plan asks where people can stand."""

    def places(self) -> Sequence[Place]: ...

    def stage(self, person: Person) -> Spot: ...


class PlannedView(NamedTuple):
    key: str
    camera_key: str
    view: View


class Plan(Document):
    """The options and seed from which each person's shots follow."""

    EXTENT: ClassVar[frozenset[str]]
    """The fields that only say which views are taken. Plans that differ in no other can share a folder."""

    lens: Lens = Lens()
    seed: int = Field(default=0, ge=0)
    boost_rare: float = Field(default=0.0, ge=0, le=1)
    keep: tuple[Kept, ...] = ()
    control: bool = False
    """Draws nobody, in a window that is the same for everyone. Such data must score at chance."""

    @property
    @abstractmethod
    def views_asked(self) -> int:
        """For each person, counting those that cannot be."""

    def check(self, people: Sequence[Person]) -> None:
        """Refuses a plan that is too large or cannot be flown."""
        self.check_size(len(people))

    def check_size(self, people: int) -> None:
        if (crops := self.views_asked * people) > MAX_CROPS:
            raise InputError(f"The plan has {crops:,} views, past the limit of {MAX_CROPS:,}. Split it over folders.")

    def count_views(self, people: Sequence[Person]) -> int:
        """Those that can be, without listing them."""
        return self.views_asked * len(people)

    def random_person(self, index: int) -> Person:
        """Who `--random` gives at this place in the cast."""
        return random_person(self.seed, index, self.boost_rare)

    def views(self, person: Person) -> Sequence[PlannedView]:
        return self._views(self._stand_in(person))

    def shots(self, person: Person, ground: Ground, wanted: Callable[[str], bool] = lambda key: True) -> Iterator[Shot]:
        """The shots whose key is wanted."""
        views = [planned for planned in self.views(person) if wanted(planned.key)]
        if not views:
            return
        scenes = self._scenes(self._stand_in(person), ground, views)
        for planned, scene, effects in zip(views, scenes, self._effects(person, views), strict=False):
            subject = scene.people[0]
            camera = Camera(self.lens, orbit_pose(planned.view, subject.middle_m, subject.spot.heading_deg))
            drawn = replace(scene, people=(), bystanders=()) if self.control else scene
            yield Shot(planned.key, subject, drawn, camera, planned.view, planned.camera_key, effects)

    @abstractmethod
    def _views(self, person: Person) -> Sequence[PlannedView]: ...

    @abstractmethod
    def _scenes(self, person: Person, ground: Ground, views: Sequence[PlannedView]) -> Iterator[Scene]:
        """One for each view, with the person first."""

    def _effects(self, person: Person, views: Sequence[PlannedView]) -> Iterator[CameraEffects | None]:
        return repeat(None)

    def _stand_in(self, person: Person) -> Person:
        # The camera aims at half the height, so in a control even the height would show in the background.
        return person.model_copy(update={"height_m": DEFAULT_HEIGHT_M}) if self.control else person


def turn_key(azimuth_deg: float) -> str:
    return f"az{padded(azimuth_deg)}"


def side_key(view: View) -> str:
    """Such as `d006_alt003.84_el030`. Padded, file names sort by angle and then by distance."""
    return f"d{padded(view.distance_m)}_alt{padded(view.altitude_m)}_el{padded(view.elevation_deg)}"


def padded(value: float) -> str:
    return f"{value:07.3f}".rstrip("0").rstrip(".")
