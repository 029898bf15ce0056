"""Numbers such as -999 that look like codes for "no value", and not like quantities."""

import numpy as np

from auditkit.arrays import Bools, Floats, Ints

_NINES = [10.0**digits - less for digits in range(2, 11) for less in (1, 2)]
CODES = np.array([-1, -7, -8, -9, *_NINES, *(-code for code in _NINES)])
FEWEST_CODED = 3
SPIKE = 5
"""How many times as common as its neighbours a value has to be."""


def sentinels_among(distinct: Floats, counts: Ints) -> Bools:
    """Which of a column's values, in rising order, are codes: those far from the rest, or heaped beside them."""
    found = np.zeros(len(distinct), dtype=bool)
    usual = np.isin(distinct, CODES)
    rest, rest_counts = distinct[~usual], counts[~usual]
    if not len(rest):
        return found
    for at in np.flatnonzero(usual & (counts >= FEWEST_CODED)):
        code = distinct[at]
        if abs(code) < 98 and (rest[0] < 0 or len(rest) < 2):
            continue
        gap = max(rest[0] - code, code - rest[-1])
        spacing = np.median(np.diff(rest)) if len(rest) > 1 else 1
        far = gap > max(3 * spacing, (rest[-1] - rest[0]) / 3) or (code <= -98 and rest[0] >= 0)
        place = int(np.searchsorted(rest, code))
        heaped = len(rest) > 10 and counts[at] >= SPIKE * rest_counts[max(0, place - 3) : place + 3].max()
        # Prices of 999 and percentages of 99 heap up by themselves.
        found[at] = far or (heaped and (code < 0 or (code > 99 and gap > 0)))
    return found
