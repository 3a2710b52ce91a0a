"""Why a model holds two crops as far apart as it does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsim_capture import Document, Pixels


class AttributeShare(Document):
    share: float
    """Of the distance. The 26 add up to 1."""
    probabilities: tuple[float, float]
    """That each crop has the attribute."""


class Explanation(Document):
    format_version: int = 1
    model: str
    distance: float
    """Euclidean, between unit embeddings: 0 to 2."""
    explained_distance: float
    """The mean of the attributes' distances. The farther it is from the true one, the less the shares mean."""
    attributes: dict[str, AttributeShare]
    """Largest share first."""


@dataclass(frozen=True, eq=False)
class AttendedCrop:
    name: str
    image: Pixels
    attention: dict[str, NDArray[np.float32]]
    """(rows, columns) for each attribute."""
