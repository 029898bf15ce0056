"""Whose decisions would change if another model declined as many."""

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.checks.performance.metrics import Scored, rate
from auditkit.checks.performance.outcomes import blurred, has_small_cell, known
from auditkit.explainers.binning import publishable_counts
from auditkit.explainers.study import Study
from auditkit.results.counts import FEWEST
from auditkit.results.performance import Swap
from auditkit.results.record import Estimate
from auditkit.statistics import midranks


def swap_set(study: Study, tested: Ints, rows: Scored, rival: Floats) -> Swap:
    """`tested` places `rows` among those with a known outcome. Lots are drawn among the rival's equal scores."""
    ours = study.declined(study.scores[known(study).positions[tested]])
    order = np.lexsort((study.rng("swap").random(len(rows)), -rival))
    theirs = np.empty(len(rows), bool)
    theirs[order] = midranks(rows.weights[order]) < rows.weights[ours].sum()
    cells = [rows.take(2 * ours + theirs == cell) for cell in range(4)]
    counts, rounded = publishable_counts(np.array([len(cell) for cell in cells]))
    moved = float(rows.weights[ours != theirs].sum() / rows.weights.sum())
    few = [bool(cell.outcome.sum() < FEWEST) if len(cell) >= 2 * FEWEST else None for cell in cells]
    return Swap(counts=counts, rounded=rounded, rates=_swap_rates(cells), few=few, moved=None if rounded else moved)


def _swap_rates(cells: list[Scored]) -> list[Estimate | None]:
    """Totals are published, so beside a hidden rate the others are rounded: by ten rows' worth, up to ten points."""
    hidden = any(len(cell) and has_small_cell(cell) for cell in cells)

    def shown(cell: Scored) -> Estimate:
        step = next((step for step in (0.01, 0.02, 0.05) if step * len(cell) >= FEWEST), 0.1)
        return blurred(rate(cell).estimate(), step) if hidden else rate(cell).estimate()

    return [None if has_small_cell(cell) else shown(cell) for cell in cells]
