"""What is done to queries to imitate a worse view."""

import hashlib
import math
from dataclasses import dataclass
from typing import Protocol, cast

import cv2
import numpy as np

from airsim_capture import EffectsProfile, Pixels, apply_effects, package_version
from reid.data.samples import Integers


class Degradation(Protocol):
    @property
    def key(self) -> str:
        """Equal keys give equal pixels. It is part of the feature cache's key."""

    def __call__(self, image: Pixels) -> Pixels: ...


@dataclass(frozen=True)
class Shrink:
    """Keeps `area` (0 to 1) of the pixels, each new pixel being the mean of those it covers."""

    area: float

    @property
    def key(self) -> str:
        return f"shrink {float(self.area)!r}"

    def sides(self, sides_px: Integers) -> Integers:
        return np.asarray(np.rint(sides_px * math.sqrt(self.area)).clip(min=1), np.int64)

    def __call__(self, image: Pixels) -> Pixels:
        if self.area == 1:
            return image
        height, width = self.sides(np.array(image.shape[:2])).tolist()
        return cast(Pixels, cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))


UNCHANGED = Shrink(1.0)


@dataclass(frozen=True)
class Filmed:
    """A camera's and a detector's faults, after `first`. Each crop draws its own, by its pixels, so runs agree."""

    profile: EffectsProfile
    name: str
    first: Degradation = UNCHANGED

    @property
    def key(self) -> str:
        return f"{self.first.key}, then {self.profile.model_dump_json()} by {package_version()} on {cv2.__version__}"

    def __call__(self, image: Pixels) -> Pixels:
        picture = hashlib.sha256(image.tobytes()).hexdigest()
        return apply_effects(self.first(image), self.profile.draw(picture, picture))
