"""Permutation importance: how much worse the model does without each feature's information.

It misleads on the model's own training rows, where noise looks useful, and it splits the credit among related features.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from auditkit.arrays import Bools, Floats
from auditkit.explainers.part import Explainer
from auditkit.explainers.shuffles import LOSSES, Rises, own_scores, shuffle_rises
from auditkit.explainers.study import FEWEST_SAMPLED, Study, shared
from auditkit.options import Options
from auditkit.results.permutation import Importance, Loss, Permutation
from auditkit.results.record import Estimate

CLEAR = 0.95
"""One feature outweighs another only if it does so in this share of the runs."""
FEWEST_RUNS = 20
"""With fewer, 95% of the runs would mean all of a handful, which chance can bring about."""


class PermutationOptions(Options):
    repeats: int = Field(30, ge=1, le=1000)
    """How often each feature is shuffled. At least 20 runs are made, since ties cannot be told from fewer."""


@dataclass(frozen=True, eq=False)
class Runs:
    loss: Loss
    rows: int
    rises: Rises


def default_loss(study: Study) -> Loss:
    """A score in points cannot be compared with outcomes of 0 and 1, so it is compared with itself."""
    outcome = study.sample.outcome
    if outcome is None or np.isfinite(outcome).sum() < min(FEWEST_SAMPLED, len(outcome)):
        return "prediction_change"
    if study.terms.output.probability:
        return "log_loss"
    return "prediction_change" if study.classes else "squared_error"


@shared
def permutation_runs(study: Study, runs: int) -> Runs:
    loss, outcome = default_loss(study), study.sample.outcome
    known = None if outcome is None or loss == "prediction_change" else np.isfinite(outcome)
    rows = study.some_rows("permutation", study.afford(runs * len(study.names)), among=known)
    sample = study.sample.take(rows)
    scores = own_scores(study.model, sample.table)
    truth = scores if sample.outcome is None or known is None else sample.outcome
    singly = [(j,) for j in range(len(study.names))]
    rng = study.rng("shuffles")
    rises = shuffle_rises(
        study.model, sample.table, scores, truth, sample.weights, singly, LOSSES[loss], runs, rng, True
    )
    return Runs(loss, len(rows), rises)


def clearly_above(runs: Floats) -> Bools:
    """For features by runs: whether the feature of each row outweighs that of each column."""
    return np.array([(feature > runs).mean(axis=1) >= CLEAR for feature in runs])


def summarise(study: Study) -> Permutation:
    repeats = max(FEWEST_RUNS, study.options(PermutationOptions).repeats)
    runs = permutation_runs(study, repeats)
    means = runs.rises.plain.mean(axis=1)
    order = np.argsort(-means, kind="stable")
    above = clearly_above(runs.rises.resampled[order])
    tiers = np.cumsum([above[:place, place:].all() for place in range(len(order))])
    low, high = np.quantile(runs.rises.resampled, [0.025, 0.975], axis=1)
    features = [
        Importance(
            feature=study.names[j],
            rise=Estimate(value=means[j], low=low[j], high=high[j]),
            ranks=(1 + int(above[:, place].sum()), len(order) - int(above[place].sum())),
            tier=int(tiers[place]),
        )
        for place, j in enumerate(order)
    ]
    return Permutation(rows=runs.rows, loss=runs.loss, repeats=repeats, features=features)


PERMUTATION = Explainer("permutation", PermutationOptions, summarise)
