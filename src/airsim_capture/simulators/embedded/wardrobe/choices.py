"""Random choices. Each aspect of a look has its own stream, so that changing one attribute changes only its own."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np

from airsim_capture.foundation.seeds import stable_seed
from airsim_capture.simulators.embedded.arrays import Floats

Option = TypeVar("Option")


class Dice:
    def __init__(self, seed: int, aspect: str) -> None:
        self.generator = np.random.default_rng(stable_seed(seed, aspect))

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.generator.random()

    def chance(self, probability: float) -> bool:
        return self.generator.random() < probability

    def one_of(self, options: Sequence[Option]) -> Option:
        return options[int(self.generator.random() * len(options))]

    def weighted(self, odds: Mapping[Option, float]) -> Option:
        totals = list(accumulate(odds.values()))
        return list(odds)[bisect(totals, self.generator.random() * totals[-1])]

    def normal(self, *shape: int) -> Floats:
        return self.generator.standard_normal(shape, np.float32)
