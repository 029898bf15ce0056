"""Interactions between pairs of features, summarised."""

from typing import Literal

from auditkit.results.curves import Curve, Surface
from auditkit.results.explanation import Explanation
from auditkit.results.record import Omissible, Real, Record

InteractionMethod = Literal["shap", "friedman"]


class Pair(Record):
    features: tuple[str, str]
    strength: Real
    """The root mean square of what the two do only together."""
    relative: Real
    """`strength` over the standard deviation of the output."""
    h_squared: Real
    """The share of the variance of the pair's joint effect that is interaction, as Friedman defines it."""
    effect: Omissible[Surface] = None
    """The mean interaction value of the rows in each cell. Only the leading pairs have this and `dependence`."""
    dependence: Omissible[Surface] = None


class Division(Record):
    """A feature's effect alone, and its half of its interactions. Both are root mean squares."""

    feature: str
    alone: Real
    together: Real


class Interactions(Explanation):
    method: InteractionMethod
    scale: str
    pairs: list[Pair]
    """The noticeable ones, strongest first."""
    features: list[Division]
    main_effects: list[Curve]
    """For the features of the strongest pair."""
