"""Market-1501's 26 binary attributes, and the eleven plain fields that expand to them."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationInfo, field_validator

from airsim_capture.foundation.documents import Document
from airsim_capture.foundation.errors import suggest

UNKNOWN = -1

UpperColor = Literal["black", "white", "red", "purple", "yellow", "gray", "blue", "green", "other"]
LowerColor = Literal["black", "white", "pink", "purple", "yellow", "gray", "blue", "green", "brown", "other"]
UPPER_COLORS: tuple[str, ...] = get_args(UpperColor)[:-1]
LOWER_COLORS: tuple[str, ...] = get_args(LowerColor)[:-1]

# For each attribute, in the published order: its field, and the value that makes it 1 (Market's code 2).
MEANINGS: dict[str, tuple[str, str | bool]] = {
    "gender": ("gender", "female"),
    "hair": ("hair", "long"),
    "up": ("sleeves", "short"),
    "down": ("lower_length", "short"),
    "clothes": ("lower_type", "pants"),
    **{item: (item, True) for item in ("hat", "backpack", "bag", "handbag")},
    **{f"up{color}": ("upper_color", color) for color in UPPER_COLORS},
    **{f"down{color}": ("lower_color", color) for color in LOWER_COLORS},
}
ATTRIBUTE_NAMES = tuple(MEANINGS)
ATTRIBUTE_GROUPS = {
    "upper_color": tuple(f"up{color}" for color in UPPER_COLORS),
    "lower_color": tuple(f"down{color}" for color in LOWER_COLORS),
    "other": ATTRIBUTE_NAMES[:9],
}

# The last value of each field is the one that sets none of its attributes.
FIELD_VALUES: dict[str, tuple[str | bool, ...]] = {
    "gender": ("female", "male"),
    "hair": ("long", "short"),
    "sleeves": ("short", "long"),
    "lower_length": ("short", "long"),
    "lower_type": ("pants", "dress"),
    **dict.fromkeys(("hat", "backpack", "bag", "handbag"), (True, False)),
    "upper_color": get_args(UpperColor),
    "lower_color": get_args(LowerColor),
}

_SPELLINGS: dict[str, str | bool] = {
    **dict.fromkeys(("true", "yes", "y"), True),
    **dict.fromkeys(("false", "no", "n"), False),
    "grey": "gray",
    "skirt": "dress",
    "trousers": "pants",
}


class Attributes(Document):
    """None, typed as `unknown`, is left out of losses and scores."""

    gender: Literal["female", "male"] | None
    hair: Literal["long", "short"] | None
    sleeves: Literal["short", "long"] | None
    lower_length: Literal["short", "long"] | None
    lower_type: Literal["pants", "dress"] | None
    hat: bool | None
    backpack: bool | None
    bag: bool | None
    handbag: bool | None
    upper_color: UpperColor | None
    lower_color: LowerColor | None

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        word = given.strip().casefold()
        choices = FIELD_VALUES[str(info.field_name)]
        if (value := _SPELLINGS.get(word, word)) in choices:
            return value
        if word == "unknown":
            return None
        names = [str(choice).lower() for choice in choices]
        raise ValueError(f"{given!r:.60} is not one of {', '.join(names)} or unknown.{suggest(word, names, 1)}")

    @classmethod
    def unknown(cls) -> "Attributes":
        return cls.model_validate(dict.fromkeys(FIELD_VALUES))

    @classmethod
    def from_vector(cls, vector: Sequence[int]) -> "Attributes":
        fields: dict[str, str | bool | None] = {}
        for field, choices in FIELD_VALUES.items():
            codes = {
                value: code for (owner, value), code in zip(MEANINGS.values(), vector, strict=True) if owner == field
            }
            worn = [value for value, code in codes.items() if code == 1]
            if len(worn) > 1:
                raise ValueError(f"{field} is both {worn[0]} and {worn[1]}. Keep one.")
            fields[field] = worn[0] if worn else None if UNKNOWN in codes.values() else choices[-1]
        return cls.model_validate(fields)

    def vector(self) -> tuple[int, ...]:
        """The 26 attributes as 0, 1 or `UNKNOWN`."""
        fields = self.__dict__
        return tuple(
            UNKNOWN if fields[field] is None else int(fields[field] == value) for field, value in MEANINGS.values()
        )


def clashing_label(first: NDArray[np.int8], second: NDArray[np.int8], *, unknown_clashes: bool = False) -> str | None:
    """The first attribute on which two label vectors (26,) of one person disagree, if there is one."""
    clashes = first != second
    if not unknown_clashes:
        clashes &= (first != UNKNOWN) & (second != UNKNOWN)
    return ATTRIBUTE_NAMES[int(clashes.argmax())] if clashes.any() else None
