"""What every model offers, whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture import Pixels


@dataclass(frozen=True, eq=False)
class Prediction:
    embeddings: NDArray[np.float32]
    """(N, D), of unit length."""
    attributes: NDArray[np.float32]
    """(N, 26) probabilities, in the order of `airsim_capture.ATTRIBUTE_NAMES`."""

    def of(self, rows: NDArray[Any]) -> "Prediction":
        return Prediction(self.embeddings[rows], self.attributes[rows])

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        return cls(np.concatenate([it.embeddings for it in parts]), np.concatenate([it.attributes for it in parts]))


class Model(ABC):
    name: str
    fingerprint: str
    """Equal fingerprints give equal predictions. It is part of the feature cache's key."""
    seen_uids: frozenset[str] = frozenset()
    """The people it was trained or validated on, whom evaluation leaves out."""
    learned_attributes: frozenset[str] = frozenset()
    """The attributes it was taught. Its probabilities for the others mean nothing."""

    @abstractmethod
    def predict(self, images: Iterable[Pixels]) -> Prediction:
        """Embeddings and attributes, in one pass, of RGB uint8 arrays (H, W, 3) of any sizes."""

    def embed(self, images: Iterable[Pixels]) -> NDArray[np.float32]:
        """(N, D), of unit length."""
        return self.predict(images).embeddings
