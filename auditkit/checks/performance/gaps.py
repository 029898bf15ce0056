"""Which inputs carry a difference in average output between two sets of rows."""

from auditkit.arrays import Floats
from auditkit.checks.performance.metrics import average, difference
from auditkit.explainers.study import Study
from auditkit.results.counts import FEWEST
from auditkit.results.performance import Gap
from auditkit.results.record import Estimate

Side = tuple[Floats, Floats]
"""Some rows' SHAP values, and their weights."""


def shared_out(study: Study, between: str, scale: str, first: Side, second: Side) -> Gap | None:
    """The first side less the second. None where that could be chance, as there is then nothing to share out."""
    if min(len(first[1]), len(second[1])) < FEWEST:
        return None

    def gap(columns: slice) -> Estimate:
        sides = (average(values[:, columns].sum(axis=1), weights) for values, weights in (first, second))
        return difference(*sides).estimate()

    total = gap(slice(None))
    if total.low <= 0 <= total.high:
        return None
    parts = sorted(((name, gap(slice(j, j + 1))) for j, name in enumerate(study.names)), key=lambda p: -abs(p[1].value))
    return Gap(between=between, scale=scale, total=total, parts=dict(parts))
