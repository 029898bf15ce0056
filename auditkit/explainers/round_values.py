"""Round numbers to stand for real ones, which read better and give away no row."""

import math

import numpy as np

from auditkit.arrays import Floats
from auditkit.results.explanation import OTHER as OTHER


def typical_quantity(values: Floats, weights: Floats, within: float = 0.25) -> float:
    """The roundest number near the median of values in rising order: within that share of the weight on either side."""
    shares = np.cumsum(weights) / weights.sum()
    low, high = values[np.searchsorted(shares, [0.5 - within, 0.5 + within])]
    return roundest(low, high)


def roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that needs the fewest digits."""
    low, high = float(low), float(high)  # NumPy's scalars round several times more slowly.
    if low <= 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 15, -1):
        for step in (5 * 10.0**power, 10.0**power):
            # The middle may be half a step from both ends, of which only one is in the range.
            for near in ((low + high) / 2, high):
                if low <= (candidate := round(round(near / step) * step, -power)) <= high:
                    return candidate
    return high
