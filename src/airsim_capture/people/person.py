"""One identity: who they are, how they are labelled, and how to find them in Unreal."""

import re
import unicodedata
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from airsim_capture.foundation.documents import Document, Number
from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.people.attributes import Attributes

DEFAULT_HEIGHT_M = 1.72


class Look(Document):
    """How a preset changed a random person."""

    like: str | None = None
    """The uid of the person whom they resemble."""
    own: str | None = None
    """Their uid before their clothes were changed, which still settles everything else."""
    patterns: bool = True
    prints: bool = True
    folds: bool = True
    top: str | None = None
    bottom: str | None = None
    """Paths of pictures to make these garments of."""


class Person(Document):
    name: str = Field(min_length=1, max_length=100)
    generated_uid: str | None = None
    """Set for random people; everyone else is identified by name."""
    actor: str | None = Field(default=None, max_length=300)
    """A regular expression for the Unreal actor's ID name."""
    height_m: Number = Field(default=DEFAULT_HEIGHT_M, ge=0.5, le=2.5)
    facing_offset_deg: Number = 90.0
    """Their heading minus their actor's yaw. A plain MetaHuman faces +Y."""
    pivot: Literal["feet", "center"] = "feet"
    attributes: Attributes = Field(default_factory=Attributes.unknown)
    look: Look | None = None

    @property
    def uid(self) -> str:
        """Equal uids are one identity, in every file."""
        return self.generated_uid or self.name

    @property
    def seed(self) -> int:
        """Settles everything about their look that the attributes leave open."""
        return look_seed((self.look and self.look.own) or self.uid)

    @property
    def actor_pattern(self) -> re.Pattern[str]:
        """To be matched against whole actor names."""
        return re.compile(self.actor or f"(BP_)?{re.escape(self.name)}(_C_.*)?", re.IGNORECASE)

    @model_validator(mode="after")
    def _refuse_look_without_uid(self) -> Self:
        if self.look and not self.generated_uid:
            raise ValueError("only random people have a `look`. Remove it.")
        return self

    @field_validator("name")
    @classmethod
    def _tidy_name(cls, name: str) -> str:
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ValueError(f"{name!r} is blank or holds a control character. Type a plain name.")
        return name

    @field_validator("actor")
    @classmethod
    def _check_pattern(cls, actor: str | None) -> str | None:
        try:
            re.compile(actor or "")
        except re.error as error:
            raise ValueError(f"{actor!r} is not a regular expression ({error}). For any text, write .*") from None
        return actor

    @field_validator("pivot", mode="before")
    @classmethod
    def _read_pivot(cls, given: Any) -> Any:
        return given.strip().casefold().replace("centre", "center") if isinstance(given, str) else given

    @field_validator("attributes", mode="before")
    @classmethod
    def _read_empty_as_unknown(cls, given: Any) -> Any:
        return Attributes.unknown() if given is None else given


def look_seed(uid: str) -> int:
    return stable_seed("look", uid)
