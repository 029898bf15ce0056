"""The SHAP values of an audit, computed once for whatever needs them."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from auditkit.arrays import Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.explainers.shapley import Attribution, coalition_count, shapley_values
from auditkit.explainers.study import Study, shared
from auditkit.options import Options

SAMPLED_BACKGROUND = 24


class ShapOptions(Options):
    rows: int | None = Field(None, ge=10)
    """How many rows to explain. Left out: all of them for trees, and what the budget allows for other models."""
    background: int | None = Field(None, ge=10)
    """How many rows to compare with. Left out: all of them for trees, and 24 for other models."""
    samples: int | None = Field(None, ge=8)
    """How many coalitions to sample where there are over ten features. Left out: 512. Never under four a feature."""


@dataclass(frozen=True, eq=False)
class Explained:
    rows: Ints
    attribution: Attribution


@shared
def background(study: Study) -> Sample:
    """The population, or else rows at even steps through its scores, which match its mean better than chance would."""
    count = study.options(ShapOptions).background or (len(study.sample) if study.model.trees else SAMPLED_BACKGROUND)
    if count >= len(study.sample):
        return study.sample
    order = np.argsort(study.scores, kind="stable")
    reached = np.cumsum(study.sample.weights[order])
    rows = order[np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])]
    return Sample(study.sample.table.take(rows), np.ones(count))


def attribute(study: Study, table: Table, against: Sample) -> Attribution:
    samples = study.options(ShapOptions).samples
    return shapley_values(study.model, table, against.table, against.weights, study.rng("coalitions"), samples=samples)


@shared
def explained_rows(study: Study) -> Explained:
    options = study.options(ShapOptions)
    calls = coalition_count(len(study.names), options.samples) * len(background(study))
    rows = study.some_rows("shap", options.rows or study.afford(calls))
    return Explained(rows, attribute(study, study.sample.table.take(rows), background(study)))
