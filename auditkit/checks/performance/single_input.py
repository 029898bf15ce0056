"""How well one input, in bands, predicts an outcome on rows that it did not learn from."""

import numpy as np

from auditkit.arrays import Bools, Floats
from auditkit.checks.performance.metrics import Scored, auc, r2
from auditkit.checks.performance.outcomes import known
from auditkit.explainers.binning import Bins, bin_input
from auditkit.explainers.folds import alternate
from auditkit.explainers.study import Study
from auditkit.statistics import mean

MOST_ROWS = 25_000
PRIOR_ROWS = 20
"""Each band's average is pulled towards the overall one by this many rows."""


def held_out_averages(bins: Bins, outcome: Floats, weights: Floats, half: Bools) -> Floats:
    """For every row, the smoothed average outcome of its band in the other half."""
    codes, averages = bins.codes + 1, []
    for learn in (~half, half):
        used = weights * learn / weights[learn].mean()
        totals = np.bincount(codes, used * outcome) + PRIOR_ROWS * mean(outcome, used)
        averages.append((totals / (np.bincount(codes, used) + PRIOR_ROWS))[codes])
    return np.where(half, *averages)


def strongest_input(study: Study) -> tuple[str, float] | None:
    """The input that best predicts the outcome on its own, with its held-out AUC or R²."""
    rng, audited = study.rng("strongest_input"), known(study)
    chosen = rng.permutation(len(audited.rows))[:MOST_ROWS]
    rows = audited.rows.take(chosen)
    half, fits = alternate(rows.outcome, rng) == 0, []
    for j, name in enumerate(study.names):
        bins = bin_input(study, j, study.sample.table.values[audited.positions[chosen], j], rows.weights)
        alone = Scored(held_out_averages(bins, rows.outcome, rows.weights, half), rows.outcome, rows.weights)
        if fit := (auc if study.classes else r2)(alone):
            fits.append((name, fit.value))
    return max(fits, key=lambda fit: fit[1], default=None)
