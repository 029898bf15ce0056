"""The partial dependence on two features at once."""

import numpy as np

from auditkit.explainers.binning import cross_totals, feature_bins
from auditkit.explainers.curves import joint_average
from auditkit.explainers.study import Study, shared
from auditkit.results.counts import FEWEST
from auditkit.results.curves import Surface

SURFACE_ROWS = 1000
SURFACE_BINS = 6


@shared
def surface(study: Study, a: int, b: int, points: int = SURFACE_BINS) -> Surface | None:
    """None if either has under two bins."""
    first, second = feature_bins(study, a, points), feature_bins(study, b, points)
    if min(len(first), len(second)) < 2:
        return None
    sample = study.sample.take(
        study.some_rows("surface", min(SURFACE_ROWS, study.afford(4 * len(first) * len(second))))
    )
    return Surface(
        features=(study.names[a], study.names[b]),
        labels=(list(first.labels), list(second.labels)),
        values=joint_average(study.model, sample.table, {a: first.typical, b: second.typical}, sample.weights).tolist(),
        thin=(cross_totals(first, second, np.sign(study.sample.weights)) < FEWEST).tolist(),
        rows=len(sample),
    )
