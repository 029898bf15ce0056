"""Round numbers to stand for real ones, which read better and give away no row."""

import math
from collections.abc import Sequence

import numpy as np

from auditkit.arrays import Floats


def typical_quantities(values: Floats, weights: Floats, cuts: Sequence[int] = (), within: float = 0.25) -> list[float]:
    """For values in rising order, divided at `cuts`: the roundest number near the median of each part.

    Near is within that share of the part's weight on either side.
    """
    bounds, below = np.array([0, *cuts, len(values)]), np.append(0, weights.cumsum())
    starts, stops = bounds[:-1], bounds[1:]
    marks = below[starts] + np.array([[0.5 - within], [0.5 + within]]) * (below[stops] - below[starts])
    return list(map(roundest, *values[np.clip(below.searchsorted(marks) - 1, starts, stops - 1)].tolist()))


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
