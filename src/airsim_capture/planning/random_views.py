"""Random views, for training: place, pose and light are drawn anew for each, independently of the person."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, Field

from airsim_capture.foundation.documents import Document, Number, load_yaml
from airsim_capture.foundation.errors import InputError
from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.geometry.axes import direction
from airsim_capture.geometry.poses import View
from airsim_capture.people.person import Person
from airsim_capture.planning.grid import MAX_DISTANCE_M
from airsim_capture.planning.plan import Ground, Plan, PlannedView, side_key, turn_key
from airsim_capture.scenes.scene import Activity, Light, Place, PlacedPerson, Scene, Spot, Stance

PRESETS = Path(__file__).with_name("presets")

_Bound = TypeVar("_Bound")
Span = Annotated[tuple[_Bound, _Bound], AfterValidator(lambda ends: tuple(sorted(ends)))]
_Angle = Annotated[Number, Field(ge=0, le=90)]


class Preset(Document):
    name: str = Field(pattern=r"^[\w-]{1,16}$")
    cameras: int = Field(ge=1, le=1000)
    distance_m: Span[Annotated[Number, Field(ge=2, le=MAX_DISTANCE_M)]]
    elevation_deg: Span[_Angle]
    sun_elevation_deg: Span[_Angle]
    overcast: Span[Annotated[Number, Field(ge=0, le=1)]]
    activities: dict[Activity, Annotated[Number, Field(gt=0)]] = Field(min_length=1)


def load_preset(name_or_file: str) -> Preset:
    bundled = {path.stem: path for path in PRESETS.glob("*.yaml")}
    path = bundled.get(name_or_file.casefold(), Path(name_or_file))
    if not path.is_file():
        raise InputError(f"--preset takes {', '.join(sorted(bundled))} or a file, and {name_or_file!r} is none.")
    return load_yaml(path, Preset)


class RandomViewsPlan(Plan):
    """Each view is seeded by its preset, person and number, so a larger count keeps the earlier views.

    Presets have cameras of their own. If they shared scenes, the background would give matches across those cameras.
    """

    EXTENT: ClassVar = frozenset({"count"})

    kind: Literal["views"] = "views"
    count: int = Field(ge=1, le=99_999)
    preset: Preset

    @property
    def views_asked(self) -> int:
        return self.count

    def _views(self, person: Person) -> Sequence[PlannedView]:
        # Python promises that `random()` gives the same stream in every version, and stored keys depend on it.
        draw = random.Random(stable_seed("views", self.seed, self.preset.name, person.uid))
        nearest, farthest = map(math.log, self.preset.distance_m)
        views = []
        for number in range(self.count):
            azimuth = round(draw.uniform(0, 360), 1) % 360
            elevation = round(draw.uniform(*self.preset.elevation_deg), 1)
            distance = round(math.exp(draw.uniform(nearest, farthest)), 2)
            view = View(
                azimuth, elevation, distance, person.height_m / 2 + distance * math.sin(math.radians(elevation))
            )
            key = f"v{number:03d}_{turn_key(azimuth)}_{side_key(view)}"
            views.append(PlannedView(key, f"{self.preset.name}-{number % self.preset.cameras}", view))
        return views

    def _scenes(self, person: Person, ground: Ground, views: Sequence[PlannedView]) -> Iterator[Scene]:
        places, preset = ground.places(), self.preset
        for planned in views:
            number = planned.key.partition("_")[0]
            draw = random.Random(stable_seed("scene", self.seed, preset.name, person.uid, number))
            spot = _spot_in(draw.choice(places), draw)
            activity = draw.choices(list(preset.activities), list(preset.activities.values()))[0]
            light = Light(draw.uniform(0, 360), draw.uniform(*preset.sun_elevation_deg), draw.uniform(*preset.overcast))
            yield Scene((PlacedPerson(person, spot, Stance(activity, draw.random())),), light)


def _spot_in(place: Place, draw: random.Random) -> Spot:
    reach_m = place.radius_m * math.sqrt(draw.random())
    across, along, _ = direction(draw.uniform(0, 360))
    x, y, z = place.center_m
    return Spot(place.key, (x + reach_m * across, y + reach_m * along, z), draw.uniform(0, 360))
