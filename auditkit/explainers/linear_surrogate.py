"""A short formula that imitates the model's output: slopes, steps and categories, chosen one at a time."""

from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.explainers.binning import bin_input
from auditkit.explainers.folds import folds
from auditkit.explainers.scales import Scale, natural_scale, own_scale
from auditkit.explainers.study import Study, shared
from auditkit.results.explanation import OTHER
from auditkit.results.record import Estimate
from auditkit.results.surrogate import Formula, Term
from auditkit.statistics import r_squared

MOST_ROWS = 5000
MOST_FEATURES = 40
LEAST_GAIN = 0.002
"""A term has to capture this share of the variance."""


@dataclass(frozen=True, eq=False)
class Candidates:
    terms: list[tuple[str, str | None]]
    """The feature of each, and the values for which it is 1, or None for a slope."""
    design: Floats
    """Rows by terms. A slope takes what is not a quantity as zero."""
    scores: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class LinearFit:
    scale: Scale
    chosen: list[int]
    intercept: float
    coefficients: Floats
    sizes: Floats

    def predict(self, design: Floats) -> Floats:
        return self.scale.back(self.intercept + design[:, self.chosen] @ self.coefficients)


@shared
def candidates(study: Study) -> Candidates:
    rows = study.some_rows("linear_surrogate", MOST_ROWS)
    table, scores, weights = study.sample.table.take(rows), study.scores[rows], study.sample.weights[rows]
    bins = [bin_input(study, j, values, weights, 10, 12) for j, values in enumerate(table.values.T)]
    centred = weights * (scores - np.average(scores, weights=weights))

    def explained(j: int) -> float:
        totals, mass = (np.bincount(bins[j].codes + 1, w) for w in (centred, weights))
        return float((totals[mass > 0] ** 2 / mass[mass > 0]).sum())

    terms: list[tuple[str, str | None]] = []
    columns = [np.empty((len(rows), 0))]
    for j in sorted(range(len(bins)), key=explained, reverse=True)[:MOST_FEATURES]:
        each, values, quantity = bins[j], table.values[:, j], table.columns[j].is_quantity(table.values[:, j])
        found: dict[str | None, Floats] = {None: np.where(quantity, values, 0)} if each.ranges > 1 else {}
        for i in range(1, each.ranges if each.ranges > 2 else 0):
            found[each.describe(range(i, each.ranges))] = (quantity & (each.codes >= i)).astype(float)
        found |= {each.labels[i]: 1.0 * (each.codes == i) for i in range(each.ranges, len(each))}
        found.pop(OTHER, None)
        terms += [(study.names[j], values) for values in found]
        columns += found.values()
    return Candidates(terms, np.column_stack(columns), scores, weights)


def fit_linear(study: Study, rows: Ints, most_terms: int) -> LinearFit:
    """On whichever scale follows the final output more closely."""
    found = candidates(study)
    design, scores, shares = found.design[rows], found.scores[rows], found.weights[rows] / found.weights[rows].sum()
    means = shares @ design
    centred = (design - means) * np.sqrt(shares)[:, None]
    spreads = np.where(np.ptp(design, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)
    centred /= spreads
    fits = []
    for scale in {each.name: each for each in (own_scale(study), natural_scale(study))}.values():
        level = float(shares @ scale.of(scores))
        target = (scale.of(scores) - level) * np.sqrt(shares)
        chosen = _forward(centred, target, min(most_terms, len(rows) // 5)) if np.ptp(scores) else []
        standard = np.linalg.lstsq(centred[:, chosen], target)[0]
        coefficients = standard / spreads[chosen]
        fits.append(
            LinearFit(scale, chosen, level - float(means[chosen] @ coefficients), coefficients, np.abs(standard))
        )
    return min(fits, key=lambda fit: shares @ (fit.predict(design) - scores) ** 2)


def _forward(design: Floats, target: Floats, most: int) -> list[int]:
    """Forward selection among columns of unit length: each time, the one that lowers the squared error most."""
    chosen: list[int] = []
    basis, moments, unused = np.empty((len(design), 0)), design.T @ target, np.ones(design.shape[1])
    while len(chosen) < min(most, design.shape[1]):
        gains = np.where(unused > 1e-6, moments**2 / np.maximum(unused, 1e-6), 0)
        if gains.max() <= LEAST_GAIN * (target @ target):
            break
        # Of terms that do equally well, such as the two sides of a yes or no, rounding must not decide.
        chosen.append(int(np.argmax(gains >= gains.max() * (1 - 1e-9))))
        direction = design[:, chosen[-1]] - basis @ (basis.T @ design[:, chosen[-1]])
        direction /= np.linalg.norm(direction)
        overlaps = design.T @ direction
        basis = np.column_stack([basis, direction])
        moments, unused = moments - overlaps * (direction @ target), unused - overlaps**2
    return chosen


def linear_formula(study: Study, most_terms: int) -> Formula:
    found = candidates(study)
    fit = fit_linear(study, np.arange(len(found.scores)), most_terms)
    terms = [
        Term(feature=found.terms[i][0], values=found.terms[i][1], coefficient=coefficient, size=size)
        for i, coefficient, size in zip(fit.chosen, fit.coefficients, fit.sizes, strict=True)
    ]
    return Formula(scale=fit.scale.name, intercept=fit.intercept, terms=sorted(terms, key=lambda term: -term.size))


@shared
def linear_fidelity(study: Study, most_terms: int) -> Estimate | None:
    """R² against the model's final output, on rows that the formula was not fitted to."""
    found = candidates(study)
    held_out = np.empty(len(found.scores))
    for learning, tested in folds(study, "linear_fidelity", len(held_out)):
        held_out[tested] = fit_linear(study, learning, most_terms).predict(found.design[tested])
    return r_squared(found.scores, held_out, found.weights)
