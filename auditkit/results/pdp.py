"""Partial dependence, summarised."""

from auditkit.results.explanation import Explanation, Point
from auditkit.results.record import Real, Record


class Curve(Record):
    feature: str
    points: list[Point]
    average: list[Real]
    centred_ice: list[list[Real]] = []
    """A sample of single rows' curves, each less its own mean, so that it carries nothing of the row."""


class Pdp(Explanation):
    curves: list[Curve]
    """The one that moves the output most comes first."""
    skipped: list[str] = []
    """Features with fewer than two values that enough rows share."""
