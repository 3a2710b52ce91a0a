"""The person under the clothes: their build and colouring."""

from dataclasses import dataclass

import numpy as np

from airsim_capture.people.attributes import Attributes
from airsim_capture.people.casts import drawable_attributes
from airsim_capture.people.person import Look, Person, look_seed
from airsim_capture.simulators.embedded.arrays import Floats
from airsim_capture.simulators.embedded.bodies.poses import Gait
from airsim_capture.simulators.embedded.bodies.shapes import Body, blend_body
from airsim_capture.simulators.embedded.wardrobe.choices import Dice
from airsim_capture.simulators.embedded.wardrobe.colours import hair_colour, skin_colour

# The chance that a look-alike shares each aspect. Build, shoes, prints and bags are always their own.
_SHARED = {"colouring": 1.0, "top colour": 0.7, "top": 0.5, "bottom colour": 0.45, "trousers": 0.3, "hair": 0.4}


@dataclass(frozen=True, eq=False)
class Wearer:
    seed: int
    attributes: Attributes
    """With nothing unknown."""
    body: Body
    skin: Floats
    hair: Floats
    gait: Gait
    longer_legs_m: float
    look: Look
    borrowed: dict[str, int]
    """For a look-alike, the seed of the person they resemble, under each aspect that they share."""

    @property
    def female(self) -> bool:
        return self.attributes.gender == "female"

    def dice(self, aspect: str) -> Dice:
        return Dice(self.borrowed.get(aspect, self.seed), aspect)


def wearer_of(person: Person) -> Wearer:
    attributes, dice = drawable_attributes(person), Dice(person.seed, "body")
    look, likeness = person.look or Look(), Dice(person.seed, "likeness")
    borrowed = {aspect: look_seed(look.like) for aspect, odds in _SHARED.items() if look.like and likeness.chance(odds)}
    colouring = Dice(borrowed.get("colouring", person.seed), "colouring")
    african, asian, caucasian = colouring.generator.dirichlet((0.2, 0.7, 0.4)).tolist()
    age = colouring.between(0, 1) ** 4
    weight, muscle = np.clip(dice.normal(2) * (0.55, 0.35) + (0.12, 0), -0.9, (1.4, 0.7)).tolist()
    amounts = {"african": african, "asian": asian, "caucasian": caucasian, "old": 0.8 * age}
    amounts["maxweight" if weight > 0 else "minweight"] = abs(weight)
    amounts["maxmuscle" if muscle > 0 else "minmuscle"] = abs(muscle)
    amounts["belly"] = 0.25 * max(weight, 0) * dice.between(0, 1)
    darkness = 0.88 * african + 0.27 * asian + 0.1 * caucasian + colouring.between(-0.1, 0.14)
    gait = Gait(
        stride=dice.between(0.8, 1.08) * (0.85 if attributes.lower_type == "dress" else 1),
        arm_swing_deg=dice.between(8, 19),
        elbow_deg=dice.between(10, 24),
        arms_out_deg=dice.between(-2, 1) + 2.5 * max(weight, 0),
        stoop_deg=dice.between(-1, 4) + 4 * age,
        toes_out_deg=dice.between(2, 12),
        carrying_side=dice.one_of((1, -1)),
        has_handbag=bool(attributes.handbag),
        has_shoulder_bag=bool(attributes.bag),
    )
    body = blend_body(attributes.gender == "female", amounts)
    skin, hair = skin_colour(darkness, colouring), hair_colour(darkness, age, colouring)
    return Wearer(person.seed, attributes, body, skin, hair, gait, dice.between(-0.05, 0.015), look, borrowed)
