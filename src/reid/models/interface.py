"""What every model offers, whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_NAMES, InputError, Pixels
from reid.models.card import ModelCard


@dataclass(frozen=True, eq=False)
class Prediction:
    embeddings: NDArray[np.float32]
    """(N, D), of unit length."""
    attributes: NDArray[np.float32]
    """(N, 26) probabilities, in the order of `airsim_capture.ATTRIBUTE_NAMES`."""

    def of(self, rows: NDArray[Any]) -> "Prediction":
        return Prediction(self.embeddings[rows], self.attributes[rows])

    @classmethod
    def of_nobody(cls, embedding_size: int) -> "Prediction":
        return cls(np.empty((0, embedding_size), np.float32), np.empty((0, len(ATTRIBUTE_NAMES)), np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        return cls(np.concatenate([it.embeddings for it in parts]), np.concatenate([it.attributes for it in parts]))


@dataclass(frozen=True, eq=False)
class Decomposition(Prediction):
    attention: NDArray[np.float32]
    """(N, 26, rows, columns): where the interpreter looks for each attribute."""
    features: NDArray[np.float32]
    """(N, 26, D + 1). The mean of two crops' 26 distances is about that of their embeddings."""


class Model(ABC):
    name: str
    fingerprint: str
    """Equal fingerprints give equal predictions. It is part of the feature cache's key.

    Its first word names the weights, and ties an index to them; the rest says where they run.
    """
    path: Path | None = None
    """The file that it was loaded from, beside which its calibrated filter is kept."""
    can_decompose: bool = False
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

    def decompose(self, images: Iterable[Pixels]) -> Decomposition:
        raise InputError(f"{self.name} cannot explain its distances. Give a folder that `reid train` made.")


class CardedModel(Model):
    """A model of ours, whatever runs it. Its `card` records its shape, preprocessing and training."""

    path: Path

    def __init__(self, name: str, path: Path, card: ModelCard, fingerprint: str) -> None:
        self.name, self.path, self.card, self.fingerprint = name, path, card, fingerprint
        self.seen_uids = card.training.seen_uids
        self.learned_attributes = frozenset(card.training.learned_attributes)
