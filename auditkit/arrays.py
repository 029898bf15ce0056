"""The array types that the layers pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def totals(codes: Ints, weights: Floats | Bools, length: int = 0) -> Floats:
    """`np.bincount`, which some versions of NumPy declare as giving integers even with weights."""
    return np.asarray(np.bincount(codes, weights, length), dtype=np.float64)
