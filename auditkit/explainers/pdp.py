"""Partial dependence and ICE: the output as one feature is set to each value of a grid, for every row.

It misleads where features move together, because most of the changed rows are then unlike any real one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats, Ints
from auditkit.data.table import Column, Table
from auditkit.explainers.binning import feature_bins
from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study
from auditkit.models.model import Model, Question
from auditkit.options import FeatureName, Options
from auditkit.results.pdp import Curve, Pdp
from auditkit.statistics import mean

ICE_CURVES = 30
ICE_FEATURES = 16


class PdpOptions(Options):
    features: list[FeatureName] | None = Field(None, min_length=1)
    """Left out: every input."""
    points: int = Field(20, ge=2, le=200)
    """The most values at which a curve is computed."""


@dataclass(frozen=True, eq=False)
class Sweep:
    average: Floats
    ice: Floats
    """A curve for each of the rows that were to be kept."""


def sweep(model: Model, table: Table, grids: Mapping[int, Floats], weights: Floats, keep: Ints) -> dict[int, Sweep]:
    """Each feature's average over all the rows, and the single curves of the rows in `keep`, which rises."""
    questions = [Question((feature,), grid[:, None]) for feature, grid in grids.items()]
    sweeps = [Sweep(np.zeros(q.width), np.empty((len(keep), q.width))) for q in questions]
    shares = weights / weights.sum()
    for answer in model.what_if(table, questions):
        into = sweeps[answer.question]
        into.average[:] += shares[answer.rows] @ answer.scores
        first, last = np.searchsorted(keep, [answer.rows.start, answer.rows.stop])
        all_kept = last - first == len(answer.scores)
        into.ice[first:last] = answer.scores if all_kept else answer.scores[keep[first:last] - answer.rows.start]
    return dict(zip(grids, sweeps, strict=True))


def observed_grid(column: Column, values: Floats, points: int) -> Floats:
    """Up to `points` quantities that occur, spread by rank, and then each category, special code and missing."""
    distinct = np.unique(values)
    quantity = column.is_quantity(distinct)
    grid = distinct[quantity]
    if len(grid) > points:
        grid = grid[np.linspace(0, len(grid) - 1, points).round().astype(int)]
    return np.concatenate([grid, distinct[~quantity]])


def summarise(study: Study) -> Pdp:
    options = study.options(PdpOptions)
    asked = {name: study.names.index(name) for name in options.features or study.names}
    bins = {j: found for j in asked.values() if len(found := feature_bins(study, j, options.points)) > 1}
    sample = study.sample.take(study.some_rows("pdp", study.afford(sum(map(len, bins.values())))))
    keep = np.sort(study.rng("ice").choice(len(sample), min(ICE_CURVES, len(sample)), replace=False))
    sweeps = sweep(study.model, sample.table, {j: b.typical for j, b in bins.items()}, sample.weights, keep)

    def variance(j: int) -> float:
        return mean((sweeps[j].average - mean(sweeps[j].average, bins[j].shares)) ** 2, bins[j].shares)

    curves = []
    for place, j in enumerate(sorted(bins, key=variance, reverse=True)):
        ice = sweeps[j].ice if place < ICE_FEATURES else sweeps[j].ice[:0]
        # Sorted, so that one row's curves cannot be lined up across features.
        centred = sorted((ice - (ice @ bins[j].shares)[:, None]).tolist())
        average = sweeps[j].average.tolist()
        curves.append(Curve(feature=study.names[j], points=bins[j].points(), average=average, centred_ice=centred))
    return Pdp(rows=len(sample), curves=curves, skipped=[name for name, j in asked.items() if j not in bins])


PDP = Explainer("pdp", PdpOptions, summarise)
