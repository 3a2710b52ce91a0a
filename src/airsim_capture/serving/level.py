"""The people of a simulator as Unreal actors, with the names, poses and segmentation ids that AirSim would show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from airsim_capture.foundation.errors import InputError
from airsim_capture.geometry.axes import direction
from airsim_capture.people.person import Person
from airsim_capture.scenes.scene import Light, PlacedPerson, Scene, Spot
from airsim_capture.simulators.airsim.dialects import Dialect
from airsim_capture.simulators.airsim.ned import actor_pose, shifted, spot_of
from airsim_capture.simulators.airsim.structs import Vector3r, WirePose
from airsim_capture.simulators.protocol import Simulator

MAX_PEOPLE = 250
SPACING_M = 2.5
PEOPLE_PER_ROW = 5
BURIED_M = 20.0
TOWN = "Town"


@dataclass
class Actor:
    name: str
    pose: WirePose
    """In global NED."""
    person: Person | None = None
    mesh_ids: dict[str, int] = field(default_factory=dict)
    """Segmentation ids, under the names that the dialect knows the meshes by. The first is the one drawn."""


class Level:
    """The first person stands on the simulator's own stage, and the others in rows behind."""

    def __init__(
        self, simulator: Simulator, people: Sequence[Person], dialect: Dialect, player_start: Vector3r
    ) -> None:
        if len(people) > MAX_PEOPLE:
            raise InputError(f"The served level holds up to {MAX_PEOPLE} people, not {len(people):,}. Serve fewer.")
        self.simulator = simulator
        self.dialect = dialect
        self.player_start = player_start
        """Where the origin of global NED lies, in NED from the simulator's own origin."""
        self.stage = simulator.stage(people[0])
        self.blueprints = {_blueprint_name(person): person for person in people}
        self.light = Light()
        self.actors: dict[str, Actor] = {}
        self._component_numbers = count()
        self.add(Actor("BP_Sky_Sphere_C_1", WirePose()))
        self.add(Actor(TOWN, WirePose()), meshes=1)
        for index, person in enumerate(people):
            pose = actor_pose(person, self._home(index))
            pose = pose._replace(position=shifted(pose.position, player_start, -1))
            self.add(Actor(_actor_name(person), pose, person), meshes=1)

    def add(self, actor: Actor, meshes: int = 0) -> None:
        self.actors[actor.name] = actor
        for _ in range(meshes):
            if self.dialect.segments_by_component:
                number = next(self._component_numbers)
                actor.mesh_ids[f"{actor.name}_{number}"] = number
            else:
                actor.mesh_ids[actor.name] = (5 + sum(map(ord, re.sub("[^a-z]", "", actor.name.lower())))) % 256

    def placed(self, actor: Actor) -> PlacedPerson | None:
        """None for what is no person, or is too far below the ground to be worth drawing."""
        if actor.person is None:
            return None
        pose = actor.pose._replace(position=shifted(actor.pose.position, self.player_start))
        spot = spot_of(actor.person, pose, self.stage.place)
        return PlacedPerson(actor.person, spot) if spot.position_m[2] > self.stage.position_m[2] - BURIED_M else None

    def scene(self) -> tuple[Scene, list[Actor]]:
        """What to draw, and the actor of each of its people."""
        present = [(placed, actor) for actor in self.actors.values() if (placed := self.placed(actor))]
        return Scene(tuple(placed for placed, _ in present), self.light), [actor for _, actor in present]

    def _home(self, index: int) -> Spot:
        row, seat = divmod(index, PEOPLE_PER_ROW)
        sideways = (seat + 1) // 2 * (-1) ** seat
        (x, y, z), heading = self.stage.position_m, self.stage.heading_deg
        right, ahead = direction(heading + 90), direction(heading)
        x += SPACING_M * (sideways * right[0] - row * ahead[0])
        y += SPACING_M * (sideways * right[1] - row * ahead[1])
        return replace(self.stage, position_m=(x, y, z))


def _blueprint_name(person: Person) -> str:
    return f"BP_{person.name[0].upper()}{person.name[1:]}"


def _actor_name(person: Person) -> str:
    """A name that the person's own pattern finds."""
    usual = f"{_blueprint_name(person)}_C_1"
    for name in (usual, re.sub(r"\.[*+]|\\d[*+]?", "1", person.actor or "")):
        if person.actor_pattern.fullmatch(name):
            return name
    raise InputError(f"Cannot make up an actor's name that matches {person.actor!r} for {person.name}. Simplify it.")
