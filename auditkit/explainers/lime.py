"""LIME: a sparse linear model that imitates the model around one row.

It misleads where the model is far from linear nearby, and where other neighbours would give other weights.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats, Ints, same
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.explainers.part import Explainer
from auditkit.explainers.similarity import Space, widths_of
from auditkit.explainers.study import Study, shared
from auditkit.models.model import Model
from auditkit.options import Options
from auditkit.results.counts import FEWEST
from auditkit.results.lime import Lime, LocalWeight
from auditkit.statistics import r_squared

JITTER = 0.25


class LimeOptions(Options):
    rows: int = Field(40, ge=10)
    """How many rows are explained."""
    features: int = Field(5, ge=1)
    """The most features in one explanation."""
    samples: int = Field(5000, ge=200)
    """How many made-up rows the neighbours are chosen from."""
    width: float = Field(0.25, gt=0, le=1)
    """The share of them that count as a row's neighbours."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """Made-up rows, scored once. Every explanation finds its neighbours among them."""

    space: Space
    scores: Floats


@dataclass(frozen=True, eq=False)
class Local:
    slopes: Floats
    """For each feature: per unit of a quantity, or for having the row's own category. Zero if not chosen."""
    effects: Floats
    """The slopes times the features' spread among the neighbours, which makes them comparable."""
    intercept: float
    """The local model's output at the row itself."""


def cloud_around(model: Model, data: Sample, widths: Floats, count: int, rng: np.random.Generator) -> Cloud:
    """Real rows, each moved by a fraction of the difference between two others.

    Those differences vary as the data does, so features that move together in real rows do so here too.
    """
    drawn = rng.choice(len(data), (3, count), p=data.weights / data.weights.sum())
    columns = np.empty((len(widths), count))
    for j, column in enumerate(data.table.columns):
        picked = data.table.values[:, j].take(drawn)
        columns[j], quantity = picked[0], column.is_quantity(picked)
        known = picked[quantity]
        if len(known) and ((known > known.min()) & (known < known.max())).any():
            with np.errstate(invalid="ignore"):
                moved = np.clip(picked[0] + JITTER / np.sqrt(2) * (picked[1] - picked[2]), known.min(), known.max())
            moved = np.rint(moved) if (known == np.rint(known)).all() else moved
            np.copyto(columns[j], moved, where=quantity.all(axis=0) & column.is_quantity(moved))
    table = data.table.holding(columns.T)
    return Cloud(Space.of(table, widths), model.rescore(table))


def neighbours(cloud: Cloud, row: Floats, width: float) -> tuple[Floats, Floats, Floats]:
    """The nearest rows by Gower's distance, as departures from `row`, with their scores and kernel weights."""
    distances = cloud.space.distances(row)
    last = min(len(distances) - 1, max(int(width * len(distances)), 20))
    edge = np.partition(distances, last)[last]
    # With discrete features the nearest may all equal the row, and some have to differ.
    if edge == 0 and distances.any():
        edge = distances[distances > 0].min()
    near = np.flatnonzero(distances <= edge)
    values = cloud.space.table.values.T.take(near, axis=1)
    known = cloud.space.is_quantity(row)
    departures = np.where(cloud.space.quantity.take(near, axis=1), values - row[:, None], 0)
    departures[~known] = same(values[~known], row[~known, None]) - 1.0
    return departures.T, cloud.scores[near], 1 - (distances[near] / (1.1 * edge or 1)) ** 2


def explain_row(cloud: Cloud, row: Floats, width: float, features: int) -> Local:
    """Forward selection, by sweeping each chosen feature out of the weighted covariance matrix."""
    departures, scores, weights = neighbours(cloud, row, width)
    data, shares = np.column_stack([departures, scores]), weights / weights.sum()
    means = shares @ data
    centred = data - means
    covariance = (centred.T * shares) @ centred
    variances, left, chosen = covariance.diagonal(), covariance.copy(), list[int]()
    while len(chosen) < features:
        free = left.diagonal()[:-1]
        gains = np.divide(left[-1, :-1] ** 2, free, out=np.zeros(len(free)), where=free > 1e-9 * variances[:-1])
        if gains.max() <= 1e-9 * variances[-1] or np.ptp(scores) == 0:
            break
        chosen.append(best := int(gains.argmax()))
        left -= np.outer(left[best], left[best]) / left[best, best]
    slopes = np.zeros(len(row))
    slopes[chosen] = np.linalg.solve(covariance[np.ix_(chosen, chosen)], covariance[chosen, -1])
    return Local(slopes, slopes * np.sqrt(variances[:-1]), float(means[-1] - means[:-1] @ slopes))


def fidelity(local: Local, cloud: Cloud, row: Floats, width: float) -> float:
    """The weighted R² on the row's neighbours in another cloud. 1 where the model is flat and so is the local one."""
    departures, scores, weights = neighbours(cloud, row, width)
    fit = r_squared(scores, local.intercept + departures @ local.slopes, weights)
    return float(not local.slopes.any()) if fit is None else max(0.0, fit.value)


@shared
def audit_cloud(study: Study, which: int) -> Cloud:
    """The first serves the explanations, and the second their tests."""
    data = study.sample.take(study.some_rows("lime data", 20_000))
    count = min(study.options(LimeOptions).samples, max(500, study.settings.budget // 2))
    return cloud_around(study.model, data, widths_of(data), count, study.rng(f"lime {which}"))


@shared
def lime_rows(study: Study) -> Table:
    """Drawn by weight, so that plain means over them stand for the population."""
    weights = study.sample.weights
    count = min(study.options(LimeOptions).rows, int(np.count_nonzero(weights)))
    rows: Ints = study.rng("lime rows").choice(len(weights), count, bool(np.ptp(weights)), weights / weights.sum())
    return study.sample.table.take(rows)


@shared
def local_models(study: Study, which: int = 0, widening: float = 1) -> list[Local]:
    options, cloud = study.options(LimeOptions), audit_cloud(study, which)
    return [explain_row(cloud, row, options.width * widening, options.features) for row in lime_rows(study).values]


def effect_shares(models: list[Local]) -> Floats:
    """Rows by features: each explanation's signed effects, scaled so that their sizes add up to 1."""
    effects = np.array([local.effects for local in models])
    totals = np.abs(effects).sum(axis=1, keepdims=True)
    shares: Floats = effects / np.where(totals > 0, totals, 1)
    return shares


def summarise(study: Study) -> Lime:
    shares, table = effect_shares(local_models(study)), lime_rows(study)
    sizes = np.abs(shares).mean(axis=0)
    features = []
    for j in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        slopes = shares[table.columns[j].is_quantity(table.values[:, j]), j]
        rising = round(np.mean(slopes[slopes != 0] > 0), 1) if np.count_nonzero(slopes) >= FEWEST else None
        features.append(LocalWeight(feature=study.names[j], share=sizes[j], rising=rising))
    return Lime(rows=len(table), samples=len(audit_cloud(study, 0).scores), features=features)


LIME = Explainer("lime", LimeOptions, summarise)
