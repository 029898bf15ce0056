"""How the output moves with each input."""

from collections.abc import Iterator

import numpy as np

from auditkit.narrative import curves
from auditkit.report.blocks import Block, Chapter, Figure, Mark, Table, Text, ticks_for
from auditkit.report.charts.effect import Effect
from auditkit.results.pdp import Pdp
from auditkit.results.results import Results

CHARTED = 12


def chapter(results: Results) -> Chapter:
    pdp = results.explanations.pdp
    return Chapter("curves", "How does each input move the result?", list(_blocks(results, pdp)) if pdp else [])


def _blocks(results: Results, pdp: Pdp) -> Iterator[Block]:
    terms, output = results.terms, results.terms.output
    widest = max(map(curves.span, pdp.curves), default=0)
    charted = [curve for curve in pdp.curves if curves.shape(curve, widest) != "flat"][:CHARTED] or pdp.curves[:2]
    if charted:
        yield Text(
            f"Each chart shows the average {output.label} if all {pdp.rows:,} {terms.rows} had the same value of one "
            "input and kept the rest. All share one scale. Grey lines show how single rows respond, moved to the same "
            "level. The shading along the axis shows where the rows lie, and the curve is pale where they are few."
        )
        low, high = min(min(c.average) for c in charted), max(max(c.average) for c in charted)
        margin = 0.25 * (high - low) or 0.05 * abs(high) or 1
        limits = (max(0, low - margin), min(1, high + margin)) if output.probability else (low - margin, high + margin)
    for curve in charted:
        level = np.dot(curve.average, [point.share for point in curve.points])
        singles = (np.array(curve.centred_ice) + level).tolist()
        feature, trust = terms.feature(curve.feature), results.trust("pdp", curve.feature)
        yield Figure(
            f"The curve for {feature.label} is unreliable"
            if trust == "unreliable"
            else curves.finding(curve, widest, terms),
            Effect(curve.points, curve.average, feature.axis, output.axis, ticks_for(output), limits, singles),
            curves.warning(results, curve.feature),
            trust,
        )
    if rest := [curve for curve in pdp.curves if curve not in charted]:
        rows: list[list[str | Mark]] = [
            [
                terms.label(curve.feature),
                curves.direction(curve, widest, terms),
                output.show_change(curves.span(curve)),
                Mark(results.trust("pdp", curve.feature)),
            ]
            for curve in rest
        ]
        header = ["Input", "Effect", "Range of the curve", "Trust"]
        yield Table("other_curves", "The inputs that move it least", header, rows, "llrl", most=15)
    if pdp.skipped:
        yield Text(f"No curve is drawn for {terms.labels(pdp.skipped, 12)}: too few rows differ.", "note")
