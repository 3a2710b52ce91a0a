"""What a camera and a detector do to a picture, as plain data, and the profiles that it is drawn from."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from airsim_capture.foundation.documents import Document, Number, load_yaml
from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.geometry.boxes import Box
from airsim_capture.scenes.spans import Share, Span, bundled_or_file, within

PROFILES = Path(__file__).with_name("profiles")

_MOST_DEVIATIONS = 2.5
_CUT_SHARES = (0.1, 0.3)
_CUTS_AT_THE_FEET = 0.8
_LOOSE_ABOVE, _LOOSE_BELOW = (0.05, 0.55), (0.0, 0.25)


@dataclass(frozen=True, slots=True)
class CameraEffects:
    """The effects on one picture. The defaults change nothing; `EffectsProfile` says what each means."""

    exposure_stops: float = 0.0
    warmth: float = 0.0
    tint: float = 0.0
    crosstalk: float = 0.0
    saturation: float = 1.0
    gamma: float = 1.0
    contrast: float = 0.0
    black_level: float = 0.0
    white_level: float = 1.0
    blur_px: float = 0.0
    motion_px: float = 0.0
    sharpen: float = 0.0
    noise: float = 0.0
    jpeg_quality: float = 100.0
    box_aspect: float = 0.0
    box_moves: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """How far the left, top, right and bottom edges move outward, as shares of the box's width and height."""
    seed: int = 0
    """Settles the noise and the direction of motion."""

    @property
    def moves_box(self) -> bool:
        return bool(self.box_aspect or any(self.box_moves))

    def detected(self, box: Box) -> Box:
        """What a detector would report for this true box. It keeps at least one pixel."""
        left, top, right, bottom = self.box_moves
        width = self.box_aspect * box.height * (1 + top + bottom) or box.width
        spare = (width - box.width) / 2
        left, top = round(box.left - spare - left * width), round(box.top - top * box.height)
        right, bottom = round(box.right + spare + right * width), round(box.bottom + bottom * box.height)
        left, top = min(left, box.right - 1), min(top, box.bottom - 1)
        return Box(left, top, max(right, left + 1, box.left + 1), max(bottom, top + 1, box.top + 1))


_Cast = Annotated[Number, Field(ge=-0.5, le=0.5)]


class PictureProfile(Document):
    """Each camera draws its settings from these spans."""

    exposure_stops: Span[Annotated[Number, Field(ge=-6, le=6)]] = (0.0, 0.0)
    warmth: Span[_Cast] = (0.0, 0.0)
    """Red gains this share, and blue loses it."""
    tint: Span[_Cast] = (0.0, 0.0)
    """Green gains this share."""
    crosstalk: Span[Annotated[Number, Field(ge=-1, le=1)]] = (0.0, 0.0)
    """Blue gains this share of green less red, so above 0 teal turns blue and red turns orange. Grays stay."""
    saturation: Span[Annotated[Number, Field(ge=0, le=3)]] = (1.0, 1.0)
    gamma: Span[Annotated[Number, Field(ge=0.2, le=5)]] = (1.0, 1.0)
    """Above 1 darkens the middle tones."""
    contrast: Span[Annotated[Number, Field(ge=-1, le=1)]] = (0.0, 0.0)
    """Above 0 bends the tones into an S."""
    black_level: Span[Annotated[Number, Field(ge=0, lt=0.5)]] = (0.0, 0.0)
    white_level: Span[Annotated[Number, Field(ge=0.5, le=1)]] = (1.0, 1.0)
    blur_px: Span[Annotated[Number, Field(ge=0, le=20)]] = (0.0, 0.0)
    """The deviation of a Gaussian."""
    motion_px: Span[Annotated[Number, Field(ge=0, le=50)]] = (0.0, 0.0)
    sharpen: Span[Annotated[Number, Field(ge=0, le=5)]] = (0.0, 0.0)
    noise: Span[Annotated[Number, Field(ge=0, le=100)]] = (0.0, 0.0)
    """Its deviation, in levels of 255."""
    jpeg_quality: Span[Annotated[Number, Field(ge=1, le=100)]] = (100.0, 100.0)
    """100 leaves compression out."""
    drift: Share = 0.3
    """0 gives all of a camera's pictures the same settings, and 1 draws them anew for each."""


class BoxProfile(Document):
    """How a detector's boxes miss. Each picture draws its own."""

    box_aspect: Span[Annotated[Number, Field(ge=0, le=2)]] = (0.0, 0.0)
    """Width over height, for a detector with one shape of box. 0 keeps the person's own width."""
    box_margin: Span[Annotated[Number, Field(ge=-0.15, le=0.5)]] = (0.0, 0.0)
    """Every edge moves outward by this share of the side."""
    box_jitter: Annotated[Number, Field(ge=0, le=0.25)] = 0.0
    """The deviation of the top and bottom edges, as a share of the height. The sides move twice that of the width."""
    box_cut_off: Share = 0.0
    """The share of boxes that lose the legs or the head."""
    box_loose: Share = 0.0
    """The share of boxes that are far too large."""


class EffectsProfile(BoxProfile, PictureProfile):
    """A key that is left out changes nothing."""

    def draw(self, camera: object, picture: object) -> CameraEffects:
        """Any two keys that name a camera and one of its pictures. Equal keys give equal effects."""
        steady = random.Random(stable_seed("camera effects", camera))
        seed = stable_seed("picture effects", camera, picture)
        own = random.Random(seed)
        settings = {
            name: within(getattr(self, name), within((steady.random(), own.random()), self.drift))
            for name in PictureProfile.model_fields
            if name != "drift"
        }
        aspect = within(self.box_aspect, own.random())
        return CameraEffects(**settings, box_aspect=aspect, box_moves=self._box_moves(own), seed=seed)

    def _box_moves(self, draw: random.Random) -> tuple[float, float, float, float]:
        margin = within(self.box_margin, draw.random())
        left, top, right, bottom = (
            margin + scale * self.box_jitter * max(-_MOST_DEVIATIONS, min(draw.gauss(0, 1), _MOST_DEVIATIONS))
            for scale in (2, 1, 2, 1)
        )
        if draw.random() < self.box_cut_off:
            lost = within(_CUT_SHARES, draw.random())
            top, bottom = (top, -lost) if draw.random() < _CUTS_AT_THE_FEET else (-lost / 2, bottom)
        elif draw.random() < self.box_loose:
            top, bottom = within(_LOOSE_ABOVE, draw.random()), within(_LOOSE_BELOW, draw.random())
        return left, top, right, bottom


def load_effects(name_or_file: str | Path, option: str = "A profile of effects") -> EffectsProfile:
    """A bundled profile by name, or a YAML file. `option` names the source in the error."""
    return load_yaml(bundled_or_file(PROFILES, name_or_file, option), EffectsProfile)
