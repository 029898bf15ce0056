"""How well the model ranks and predicts, and where it is worst."""

from collections.abc import Iterator

from auditkit.report.blocks import Block, Chapter, Figure, Heading, Table, Text
from auditkit.report.chapters.performance.challenger import challenger_tables
from auditkit.report.chapters.performance.common import leading_findings, outcome_level, ranged
from auditkit.report.charts.chart import MUTED, Ticks
from auditkit.report.charts.lines import Line, Lines
from auditkit.results.performance import Calibration, Discrimination
from auditkit.results.results import Results
from auditkit.results.wording import fixed, percent


def chapter(results: Results) -> Chapter:
    evidence, blocks = results.evidence, leading_findings(results, "discrimination", "calibration")
    if evidence.discrimination:
        blocks += _ranking(results, evidence.discrimination)
    if evidence.calibration:
        blocks += _calibration(evidence.calibration)
    if segments := leading_findings(results, "weak_segments"):
        blocks += [Heading("Where it is worst"), *segments]
    if contest := leading_findings(results, "challenger"):
        blocks += [Heading("Against another model"), *contest]
    if evidence.challenger:
        blocks += challenger_tables(results, evidence.challenger)
    return Chapter("performance", "How well does the model predict?", blocks)


def _ranking(results: Results, found: Discrimination) -> Iterator[Block]:
    name, output = "AUC" if found.classes else "R²", results.terms.output
    figures = {name: found.fit, **found.others, f"{name} on the reference sample": found.reference_fit}
    yield Text("With 95% intervals: " + "; ".join(f"{k} {ranged(v)}" for k, v in figures.items() if v) + ".")
    show = (lambda value: percent(value, 1)) if found.classes else output.show
    starts = [0.0, *(grade.up_to for grade in found.grades)]
    points = found.classes and not output.probability
    cells = [
        {
            "Grade": f"{i + 1} ({100 * starts[i]:.0f}–{100 * grade.up_to:.0f}%)",
            "Rows": f"{grade.rows:,}",
            "Average score": points and output.show(grade.output),
            "Predicted": grade.predicted is not None and show(grade.predicted),
            "Observed": show(grade.observed.value),
            "95% interval": f"{show(grade.observed.low)} to {show(grade.observed.high)}",
            "Share of all": grade.events is not None and percent(grade.events, 0),
            "Jeffreys p": (p := grade.jeffreys) is not None and (fixed(p, 3) if p >= 0.001 else "under 0.001"),
        }
        for i, grade in enumerate(found.grades)
    ]
    if len(cells) > 1:
        first, last = found.grades[0], found.grades[-1]
        yield Table(
            "grades",
            f"The {outcome_level(found)} runs from {show(first.observed.value)} in "
            f"the first grade to {show(last.observed.value)} in the last",
            [name for name, cell in cells[0].items() if cell],
            [[cell for cell in row.values() if isinstance(cell, str)] for row in cells],
            caption="Grades are tenths by score, joined where a count would be under ten."
            + (f" The share is of all with the outcome {found.event}." if first.events is not None else "")
            + ("" if first.jeffreys is None else " A small Jeffreys p says that the prediction is too low."),
        )


def _calibration(found: Calibration) -> Iterator[Block]:
    figures = {"Observed over predicted": found.ratio, "slope": found.slope, "Brier skill": found.brier_skill}
    summary = "; ".join(f"{name} {ranged(value)}" for name, value in figures.items() if value)
    if len(found.grades) < 2:
        return
    predicted, seen = [grade.predicted or 0 for grade in found.grades], [grade.observed for grade in found.grades]
    near = sum(e.low <= p <= e.high for p, e in zip(predicted, seen, strict=True))
    ticks: Ticks = "percent" if found.classes else "number"
    lines = [
        Line(predicted, predicted, colour=MUTED, label="as predicted", style="--"),
        Line(predicted, [e.value for e in seen], ([e.low for e in seen], [e.high for e in seen]), label="observed"),
    ]
    yield Figure(
        f"The prediction lies within the 95% interval of the outcomes in {near} of {len(seen)} grades",
        Lines(lines, "predicted", f"observed {outcome_level(found)}", ticks, ticks, wide=True),
        f"{summary}. A slope under 1 means that the predictions lie too far apart.",
    )
