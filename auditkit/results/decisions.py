"""The evidence behind the checks of single decisions: their reasons, their direction and their steadiness."""

from typing import Literal

from auditkit.results.reasons import Reasons
from auditkit.results.record import Estimate, Omissible, Real, Record


class Direction(Record):
    """What happens to rows as one input is moved through its range."""

    feature: str
    expect: Literal["increasing", "decreasing"]
    reversed: Estimate
    """The share of the rows whose output somewhere goes the wrong way."""
    worst: Real
    on_average: Real
    """The largest reversal of the average curve."""
    flipped: Real | None
    """The share of the rows that are approved at some value and declined at a better one."""


class Monotonicity(Record):
    tolerance: Real
    features: list[Direction]


class Robustness(Record):
    noise: Real
    inputs: int
    """How many inputs were given noise."""
    typical_change: Real
    """The root mean square change of the output."""
    by_feature: dict[str, Real]
    """The same when one input alone has noise, largest first."""


class DecisionEvidence(Record):
    reason_codes: Omissible[Reasons] = None
    monotonicity: Omissible[Monotonicity] = None
    robustness: Omissible[Robustness] = None
