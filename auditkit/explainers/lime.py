"""LIME: a sparse linear model that imitates the model around one row.

It misleads where the model is far from linear nearby, and where other neighbours would give other weights.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats, Ints
from auditkit.data.table import Table
from auditkit.explainers.least_squares import ROUNDING, Moments, sparse_fits
from auditkit.explainers.neighbours import Moves, draw_moves, moments_around
from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study, shared
from auditkit.models.model import Model
from auditkit.options import Options
from auditkit.results.counts import FEWEST
from auditkit.results.lime import Lime, LocalWeight

WIDTH = 0.5
SURVEYED = 5000
"""Enough rows to learn how the features vary."""


class LimeOptions(Options):
    rows: int = Field(40, ge=10)
    """How many rows are explained."""
    features: int = Field(5, ge=1)
    """The most features in one explanation."""
    samples: int | None = Field(None, ge=200)
    """How many neighbours are made for each row. Left out: ten for each feature, from 500 to 2,000."""
    width: float = Field(WIDTH, gt=0, le=1)
    """How far they stray, as a share of each feature's standard deviation."""


class LocalFits(NamedTuple):
    """A row for each row that is explained."""

    slopes: Floats
    """For each feature: per unit of a quantity, or for having the row's own category. Zero if not chosen."""
    effects: Floats
    """The slopes times the features' spread among the neighbours, which makes them comparable."""
    intercepts: Floats
    """The local model's output at the row itself."""
    fidelity: Floats
    """Its weighted R² on neighbours that it was not fitted to. 1 where the model is flat and so is the local one."""

    def shares(self) -> Floats:
        """The signed effects, scaled so that a row's sizes add up to 1."""
        sums = np.abs(self.effects).sum(axis=1, keepdims=True)
        return np.asarray(self.effects / np.where(sums > 0, sums, 1))


def fit_around(model: Model, table: Table, moves: Moves, features: int, held_out: int) -> LocalFits:
    """The last `held_out` neighbours test the fit. With none, all of them do."""
    blocks = moments_around(model, table, moves, slice(-held_out or None), slice(-held_out, None))
    fits = (_fit(fitted, tested, features) for fitted, tested in blocks)
    return LocalFits(*map(np.concatenate, zip(*fits, strict=True)))


def _fit(fitted: Moments, held_out: Moments, features: int) -> LocalFits:
    slopes, intercepts = sparse_fits(fitted, fitted.means.shape[1] - 1, -1, features)
    effects = slopes * np.sqrt(fitted.variances()[:, :-1])
    return LocalFits(slopes, effects, intercepts, _fidelity(slopes, intercepts, held_out))


def _fidelity(slopes: Floats, intercepts: Floats, around: Moments) -> Floats:
    misses, variances = np.column_stack([slopes, -np.ones(len(slopes))]), around.covariances[:, -1, -1]
    errors = np.einsum("ij,ijk,ik->i", misses, around.covariances, misses)
    errors += (intercepts + (misses * around.means).sum(axis=1)) ** 2
    flat = variances <= ROUNDING * around.means[:, -1] ** 2
    return np.where(flat, ~slopes.any(axis=1), np.clip(1 - errors / np.where(flat, 1, variances), 0, 1))


def sample_count(study: Study) -> int:
    """The budget has to cover the explanations, as many neighbours to test them on, and three further fits."""
    options = study.options(LimeOptions)
    usual = int(np.clip(10 * len(study.names), 500, 2000))
    return options.samples or (usual if study.model.trees else min(usual, max(200, study.afford(5 * options.rows))))


@shared
def local_fits(study: Study, draw: int = 0, widening: float = 1) -> LocalFits:
    options, data = study.options(LimeOptions), study.sample.take(study.some_rows("lime data", SURVEYED))
    held_out = sample_count(study) if (draw, widening) == (0, 1) else 0  # The others serve only to compare slopes.
    moves = draw_moves(data, sample_count(study) + held_out, options.width * widening, study.rng(f"lime {draw}"))
    return fit_around(study.model, lime_rows(study), moves, options.features, held_out)


@shared
def lime_rows(study: Study) -> Table:
    """Drawn by weight, so that plain means over them stand for the population."""
    weights = study.sample.weights
    count = min(study.options(LimeOptions).rows, int(np.count_nonzero(weights)))
    rows: Ints = study.rng("lime rows").choice(len(weights), count, bool(np.ptp(weights)), weights / weights.sum())
    return study.sample.table.take(rows)


def summarise(study: Study) -> Lime:
    shares, table = local_fits(study).shares(), lime_rows(study)
    sizes = np.abs(shares).mean(axis=0)
    features = []
    for j in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        slopes = shares[table.columns[j].is_quantity(table.values[:, j]), j]
        rising = round(np.mean(slopes[slopes != 0] > 0), 1) if np.count_nonzero(slopes) >= FEWEST else None
        features.append(LocalWeight(feature=study.names[j], share=sizes[j], rising=rising))
    return Lime(rows=len(table), samples=sample_count(study), features=features)


LIME = Explainer("lime", LimeOptions, summarise)
