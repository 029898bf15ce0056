"""Partial dependence and accumulated local effects, summarised."""

from auditkit.results.explanation import Explanation, Point
from auditkit.results.record import Omissible, Real, Record


class Anchor(Record):
    """The value at which the user asked for ICE curves to be centred."""

    label: str
    average: Real


class Curve(Record):
    feature: str
    points: list[Point]
    average: list[Real]
    """The average output in a partial dependence. Elsewhere an effect, of which the average over the rows is zero."""
    centred_ice: list[list[Real]] = []
    """A sample of single rows' curves, each less its mean or its value at `anchor`, so as to carry none of the row."""
    anchor: Omissible[Anchor] = None
    band: Omissible[tuple[list[Real], list[Real]]] = None
    """The lower and upper ends of each point's 95% interval."""


class Surface(Record):
    """A value for each bin of the first feature, by each bin of the second."""

    features: tuple[str, str]
    labels: tuple[list[str], list[str]]
    values: list[list[Real | None]]
    thin: list[list[bool]]
    """Where fewer than ten rows lie."""
    rows: int


class Pdp(Explanation):
    curves: list[Curve]
    """The one that moves the output most comes first."""
    skipped: list[str] = []
    """Features with fewer than two values that enough rows share."""
    pairs: list[Surface] = []


class Ale(Explanation):
    curves: list[Curve]
    """The one that moves the output most comes first."""
    skipped: list[str] = []
