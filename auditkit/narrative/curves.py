"""What a curve shows, and why it may mislead."""

from itertools import pairwise
from typing import Literal

from auditkit.results.pdp import Curve
from auditkit.results.results import Results
from auditkit.results.terms import Terms
from auditkit.results.wording import capital, fixed, percent

Shape = Literal["rises", "falls", "peaks", "dips", "varies", "flat", "levels"]


def span(curve: Curve) -> float:
    return max(curve.average) - min(curve.average)


def _quantities(curve: Curve) -> list[float]:
    return [value for point, value in zip(curve.points, curve.average, strict=True) if point.at is not None]


def shape(curve: Curve, widest: float) -> Shape:
    """`widest` is the span of the curve that moves most. A trend may turn back by a quarter of its own span."""
    values = _quantities(curve)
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


def _place(curve: Curve, value: float, terms: Terms) -> str:
    point = curve.points[curve.average.index(value)]
    exact = point.at is None or sum(p.at is not None for p in curve.points) <= 2
    return point.label if exact or point.at is None else terms.feature(curve.feature).show(point.at)


def finding(curve: Curve, widest: float, terms: Terms) -> str:
    """A chart's title."""
    output, label, show = capital(terms.output.label), terms.label(curve.feature), terms.output.show
    values = _quantities(curve)
    match kind := shape(curve, widest):
        case "flat":
            return f"On average, {label} hardly moves the {terms.output.label}"
        case "levels":
            high, low = max(curve.average), min(curve.average)
            places = f"{show(high)} for “{_place(curve, high, terms)}”, {show(low)} for “{_place(curve, low, terms)}”"
            return f"{output} by {label}: {places}"
        case "rises" | "falls":
            return f"{output} {kind} with {label}, from {show(values[0])} to {show(values[-1])}"
        case "peaks" | "dips":
            word, value = ("highest", max(values)) if kind == "peaks" else ("lowest", min(values))
            return f"{output} is {word} ({show(value)}) at {label} of about {_place(curve, value, terms)}"
    return f"{output} goes up and down with {label}, between {show(min(values))} and {show(max(values))}"


def direction(curve: Curve, widest: float, terms: Terms) -> str:
    """A few words for a table."""
    match kind := shape(curve, widest):
        case "levels":
            return f"highest for “{_place(curve, max(curve.average), terms)}”"
        case "rises" | "falls":
            return f"{kind} as it grows"
    return {"flat": "little on average", "peaks": "rises, then falls", "dips": "falls, then rises"}.get(
        kind, "up and down"
    )


def warning(results: Results, feature: str) -> str:
    """Why a curve is not to be taken at face value. Empty if nothing speaks against it."""
    trust, terms, evidence = results.trust("pdp", feature), results.terms, results.evidence.feature_correlation
    raised = [f for f in results.findings_of("feature_correlation") if feature in f.subject and f.status != "measured"]
    if trust not in {"caution", "unreliable"} or not evidence or not raised:
        return ""
    relation = next(r for r in evidence.relations if r.feature == feature)
    opening = "Do not rely on this curve." if trust == "unreliable" else "Read this curve with care."
    label = capital(terms.label(feature))
    if raised[0].measure == "dependence" and relation.partner:
        cause = f"{label} moves with {terms.label(relation.partner)} ({fixed(relation.dependence)})"
    else:
        cause = f"{label} is tied to {terms.labels([name for name in raised[0].subject if name != feature], 4)}"
    if (relation.unrealistic or 0) < 0.01:
        return f"{opening} {cause}."
    share = percent(relation.unrealistic or 0)
    text = f"{opening} {cause}, so {share} of the {terms.rows} behind it are unlike any real one"
    example = " with ".join(f"{terms.label(c.feature)} “{c.values}”" for c in relation.example)
    return f"{text}, such as {example}." if example else f"{text}."
