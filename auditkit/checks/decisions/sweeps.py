"""What the checks of single decisions share: rows swept through an input's values."""

import numpy as np

from auditkit.arrays import Bools, Floats, Ints
from auditkit.explainers.study import Study
from auditkit.models.model import Question

MOST_SWEPT = 20_000
MOST_CELLS = 20_000_000


def swept_rows(study: Study, part: str, calls_per_row: int, among: Bools | None = None) -> Ints:
    most = min(MOST_SWEPT, 1 + MOST_CELLS // calls_per_row, study.afford(calls_per_row))
    return study.in_quick_order(study.some_rows(part, most, among))


def badness_curves(study: Study, rows: Ints, feature: int, values: Floats) -> Floats:
    """Rows by values: the output, with its sign set so that higher is worse for the applicant."""
    (curves,) = study.model.whole_answers(study.sample.table.take(rows), [Question((feature,), values[:, None])])
    return study.adverse_sign * curves


def rounding(study: Study) -> float:
    """A change of the output that single precision alone could make."""
    return 1e-6 * float(np.abs(study.scores).max())
