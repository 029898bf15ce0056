"""Which inputs matter, and how firm their order is."""

from collections.abc import Iterator

from auditkit.narrative.drivers import LOSS, clear_drivers, drivers_line, rank_text, training_rows_note
from auditkit.report.blocks import Block, Chapter, Figure, Findings, Heading, Table, Text
from auditkit.report.charts.bars import Bar, Bars
from auditkit.report.charts.chart import FAINT, PALE_BLUE
from auditkit.results.permutation import Permutation
from auditkit.results.results import Results
from auditkit.results.wording import counted, number

CHARTED = 15


def chapter(results: Results) -> Chapter:
    blocks: list[Block] = []
    if permutation := results.explanations.permutation:
        blocks += _permutation(results, permutation)
    return Chapter("drivers", "What drives the model?", blocks)


def _permutation(results: Results, permutation: Permutation) -> Iterator[Block]:
    terms, clear = results.terms, clear_drivers(permutation)
    yield Text(drivers_line(results), "lead")
    harm = "more its output moves" if permutation.loss == "prediction_change" else "worse its predictions get"
    yield Text(
        f"Each input was shuffled among the {terms.rows} in turn. The more the model relies on it, the {harm}. "
        "A range of ranks means that the input is tied with others: the evidence does not order them."
    )
    bars = [
        Bar(
            terms.label(f.feature),
            f.rise.value,
            f.rise.interval,
            PALE_BLUE if f in clear else FAINT,
            f"rank {rank_text(f)}",
        )
        for f in permutation.features[:CHARTED]
    ]
    unused = sum(f.rise.low == f.rise.high == 0 for f in permutation.features)
    matter = "matters" if len(clear) == 1 else "matter"
    yield Figure(
        f"{len(clear)} of the {counted(len(permutation.features), 'input')} clearly {matter}"
        + (f", and {unused} {'has' if unused == 1 else 'have'} no effect at all" if unused else ""),
        Bars(bars, LOSS[permutation.loss]),
        f"Permutation importance on {permutation.rows:,} {terms.rows}, over {permutation.repeats} shuffles. Lines "
        "cover 95% of the runs on resampled rows. Grey bars cannot be told from zero.",
        permutation.trust,
    )
    if rest := permutation.features[CHARTED:]:
        rows = [[terms.label(f.feature), number(f.rise.value, 2), rank_text(f)] for f in rest]
        yield Table(
            "other_inputs", "The other inputs", ["Input", LOSS[permutation.loss].capitalize(), "Rank"], rows, most=12
        )
    if results.evidence.importance_stability:
        yield Heading("Would the order hold on other rows?")
        yield Findings(results.findings_of("importance_stability"))
        yield Text(training_rows_note(results), "note")
