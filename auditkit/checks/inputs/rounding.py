"""How a column of numbers was rounded, read from the numbers themselves."""

from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats
from auditkit.results.wording import counted, number

FULL = 7
"""The significant digits of single precision. Rounding to as many, or more, is lost in a model's own arithmetic."""
NEARLY_ALL = 0.95
"""A few scores that were overwritten with longer ones do not hide the rounding of the rest."""


@dataclass(frozen=True, eq=False)
class Rounding:
    steps: Floats
    """For each value, one unit in its last place."""
    precision: str | None
    """Such as "4 decimals". None where no rounding shows."""


def rounding_of(values: Floats) -> Rounding:
    distinct, position = np.unique(np.abs(values), return_inverse=True)
    filled = distinct > 0
    if not filled.any():
        return Rounding(np.ones(len(values)), "whole numbers")
    sizes = np.maximum(distinct[filled], 1e-300)
    # The nudge keeps 0.01 in its own decade when single precision holds it as 0.0099999998.
    decades = np.floor(np.log10(sizes) + 1e-7)
    digits = _significant_digits(sizes / 10**decades)
    decimals = digits - 1 - decades
    usual_digits, usual_decimals = (int(np.quantile(x, NEARLY_ALL, method="higher")) for x in (digits, decimals))
    # 0.25 in a column of four decimals stands for 0.2500.
    by_decimals = 10.0 ** -np.maximum(decimals, usual_decimals)
    by_digits = 10.0 ** (decades + 1 - np.maximum(digits, usual_digits))
    steps = np.full(len(distinct), 10.0**-usual_decimals)
    steps[filled] = np.maximum(by_decimals, by_digits)
    if np.mean(by_digits > 2 * by_decimals) > 1 - NEARLY_ALL:
        precision = counted(usual_digits, "significant digit")
    elif usual_decimals < 0:
        precision = f"multiples of {number(10.0**-usual_decimals)}"
    else:
        precision = counted(usual_decimals, "decimal") if usual_decimals else "whole numbers"
    return Rounding(steps[position], precision if usual_digits < FULL else None)


def _significant_digits(mantissas: Floats) -> Floats:
    """The fewest that give each value back to single precision, in which a file may have stored it."""
    digits = np.full(len(mantissas), float(FULL))
    for count in range(FULL - 1, 0, -1):
        scaled = mantissas * 10.0 ** (count - 1)
        digits[np.abs(scaled - np.rint(scaled)) <= 2.0**-23 * scaled] = count
    return digits
