"""The kinds of array that the code passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

Ints = NDArray[np.integer[Any]]

Bools = NDArray[np.bool_]


def sum_by(keys: Ints, weights: Floats | None, size: int = 0) -> Floats:
    """The total weight of each key, from 0 to at least `size` - 1."""
    return np.bincount(keys, weights, size).astype(float, copy=False)
