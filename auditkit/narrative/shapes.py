"""The shape of a curve, in the terms that sentences use."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

from auditkit.results.curves import Curve

Shape = Literal["rises", "falls", "peaks", "dips", "varies", "flat", "levels"]


def level(curve: Curve) -> float:
    return sum(point.share * value for point, value in zip(curve.points, curve.average, strict=True))


def variance_of(curve: Curve) -> float:
    middle = level(curve)
    return sum(p.share * (value - middle) ** 2 for p, value in zip(curve.points, curve.average, strict=True))


def widest_of(curves: Iterable[Curve]) -> float:
    """How far the strongest curve moves typical rows. By its whole span, a long tail would make the rest look flat."""
    return max((2 * math.sqrt(variance_of(curve)) for curve in curves), default=0)


def span(curve: Curve) -> float:
    return max(curve.average) - min(curve.average)


def quantities_of(curve: Curve) -> list[float]:
    return [value for point, value in zip(curve.points, curve.average, strict=True) if point.at is not None]


def shape(curve: Curve, widest: float) -> Shape:
    """`widest` is from `widest_of`. A trend may turn back by a quarter of its own span."""
    values = quantities_of(curve)
    if span(curve) <= 0.03 * widest:
        return "flat"
    if len(values) <= 2 or max(values) - min(values) <= 0.03 * widest:
        return "levels"
    slack = (max(values) - min(values)) / 4

    def climbs(part: list[float]) -> bool:
        return all(max(part[: i + 1]) - later <= slack for i, (_, later) in enumerate(pairwise(part)))

    top, bottom = values.index(max(values)), values.index(min(values))
    if climbs(values):
        return "rises"
    if climbs(values[::-1]):
        return "falls"
    if climbs(values[: top + 1]) and climbs(values[top:][::-1]):
        return "peaks"
    return "dips" if climbs(values[: bottom + 1][::-1]) and climbs(values[bottom:]) else "varies"


def trend_of(curve: Curve) -> str:
    """Where a curve that goes up and down still starts near one end of its span and finishes near the other."""
    values = quantities_of(curve)
    net = values[-1] - values[0]
    return "" if abs(net) < 0.75 * (max(values) - min(values)) else "rises" if net > 0 else "falls"
