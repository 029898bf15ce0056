"""The rows in tenths by score, which the ranking and the calibration both show."""

from dataclasses import dataclass

import numpy as np

from auditkit.checks.performance.metrics import Scored, jeffreys, mean_outcome, mean_score, rate, split
from auditkit.checks.performance.outcomes import has_small_cell, known, predicts
from auditkit.explainers.study import Study, shared
from auditkit.results.counts import FEWEST
from auditkit.results.performance import Grade
from auditkit.statistics import quantiles


@dataclass(frozen=True, eq=False)
class Graded:
    rows: Scored
    summary: Grade


@shared
def grades(study: Study) -> list[Graded]:
    """From the lowest risk up. Equal scores stay together, and neighbours are joined until no cell is under ten."""
    rows, outputs = known(study).rows, study.scores[known(study).positions]
    cuts = np.unique(quantiles(rows.scores, rows.weights, np.arange(1, 10) / 10))
    codes = np.unique(np.searchsorted(cuts, rows.scores), return_inverse=True)[1]
    while True:
        parts = split(rows, codes, int(codes.max()) + 1)
        small = [i for i, part in enumerate(parts) if (has_small_cell(part) if study.classes else len(part) < FEWEST)]
        if not small:
            break
        if len(parts) == 1:
            return []
        codes = codes - (codes > min(small[0], len(parts) - 2))
    weights = np.bincount(codes, rows.weights)
    reached, events = np.cumsum(weights) / weights.sum(), np.bincount(codes, rows.weights * rows.outcome)
    return [
        Graded(
            part,
            Grade(
                up_to=reached[i],
                rows=len(part),
                output=np.average(outputs[codes == i], weights=part.weights),
                predicted=mean_score(part).value if predicts(study) else None,
                observed=(rate if study.classes else mean_outcome)(part).estimate(),
                events=events[i] / events.sum() if study.classes and events.any() else None,
                jeffreys=jeffreys(part) if study.classes and predicts(study) else None,
            ),
        )
        for i, part in enumerate(parts)
    ]
