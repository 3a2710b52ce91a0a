"""Array types, and the one easing curve that shapes, weights and paint all use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Numbers = Floats | float


def ramp(values: Numbers, start: Numbers, end: Numbers) -> Floats:
    """Rises smoothly from 0 at `start` to 1 at `end`, which may be the smaller of the two."""
    share = np.minimum(np.maximum((values - start) / (end - start), 0), 1)
    return np.asarray(share * share * (3 - 2 * share))
