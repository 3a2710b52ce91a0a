"""Random people. Attribute frequencies follow the labels of Market-1501's 751 training identities."""

from collections.abc import Mapping, Sequence

import numpy as np

from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.people.attributes import FIELD_VALUES, Attributes
from airsim_capture.people.person import Person

GENERATOR_VERSION = 1
"""Part of every uid. Raise it when a seed no longer gives the same person."""

# Weights, in the order of FIELD_VALUES.
_WEIGHTS: dict[str, Sequence[float]] = {
    "gender": (320, 431),
    "sleeves": (712, 39),
    "lower_length": (457, 294),
    "hat": (20, 731),
    "backpack": (199, 552),
    "bag": (185, 566),
    "handbag": (86, 665),
    "upper_color": (113, 228, 78, 30, 36, 86, 46, 56, 78),
    "lower_color": (293, 58, 29, 2, 10, 123, 123, 14, 69, 30),
}
# These keep Market's totals, 245 with long hair and 110 in dresses.
_WEIGHTS_BY_GENDER: dict[object, dict[str, Sequence[float]]] = {
    "female": {"hair": (237, 83), "lower_type": (210, 110)},
    "male": {"hair": (8, 423), "lower_type": (431, 0)},
}
_MEAN_HEIGHT_M = {"female": 1.64, "male": 1.76}
_HEIGHT_DEVIATION_M = 0.06


def random_person(seed: int, index: int, boost_rare: float = 0.0) -> Person:
    """Depends on nothing but its arguments. `boost_rare` runs from 0 (Market's frequencies) to 1 (all values alike)."""
    cast = f"s{seed}" + (f"r{round(boost_rare * 100)}" if boost_rare else "")
    uid = f"random/v{GENERATOR_VERSION}/{cast}/{index:05d}"
    generator = np.random.default_rng(stable_seed("attributes", uid))
    attributes = _draw(generator, {}, round(boost_rare, 2))
    deviation = float(np.clip(generator.normal(), -2.5, 2.5)) * _HEIGHT_DEVIATION_M
    height_m = round(_MEAN_HEIGHT_M[str(attributes.gender)] + deviation, 2)
    return Person(name=f"{cast}-{index:05d}", generated_uid=uid, height_m=height_m, attributes=attributes)


def drawable_attributes(person: Person) -> Attributes:
    """The person's attributes, with every unknown one filled in from their seed."""
    known = {field: value for field, value in person.attributes if value is not None}
    if len(known) == len(FIELD_VALUES):
        return person.attributes
    return _draw(np.random.default_rng(person.seed), known, 0.0)


def _draw(generator: np.random.Generator, known: Mapping[str, object], boost_rare: float) -> Attributes:
    fields = dict(known)
    for field, chance in zip(FIELD_VALUES, generator.random(len(FIELD_VALUES)), strict=True):
        if field not in fields:
            weights = np.array(_WEIGHTS.get(field) or _WEIGHTS_BY_GENDER[fields["gender"]][field])
            possible = weights > 0
            shares = (1 - boost_rare) * weights / weights.sum() + boost_rare * possible / possible.sum()
            fields[field] = FIELD_VALUES[field][int(np.searchsorted(shares.cumsum()[:-1], chance, side="right"))]
    return Attributes.model_validate(fields)
