"""Whether the model can be read as it stands: a formula, a sum of curves, or one small tree.

A formula is found from the model's behaviour, so it is in the user's raw features whatever steps lie between.
"""

from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats, Ints, same
from auditkit.explainers.binning import name_of
from auditkit.explainers.own_tree import own_tree
from auditkit.explainers.scales import LOG, LOG_ODDS, Scale, own_scale
from auditkit.explainers.study import Study
from auditkit.models.model import Question
from auditkit.results.counts import FEWEST
from auditkit.results.surrogate import Formula, Readability, Term
from auditkit.statistics import deviation

MOST_ROWS = 5000
PILOT_ROWS = 100
TOLERANCE = 1e-3
"""Of the output's standard deviation, for every row. It allows for models that work in single precision."""
NEAR_CERTAIN, NEAR_CERTAIN_SINGLE = 1e-10, 1e-3
"""Closer to 0 or 1, a probability in double or single precision has too few digits left to give its log-odds."""


@dataclass(frozen=True, eq=False)
class Sum:
    """The output as that of one base row, plus what each feature changes when it alone takes a row's value."""

    scale: Scale
    rows: Ints
    base: float
    parts: Floats
    """Rows by features."""
    slack: float


def readability(study: Study) -> Readability | None:
    """None where the rows are too few, or score too much alike, to tell."""
    if tree := own_tree(study):
        return tree
    if len(pilot := study.some_rows("readability", PILOT_ROWS)) < 2 * FEWEST or not np.ptp(study.scores[pilot]):
        return None
    found = _as_sum(study, PILOT_ROWS) and _as_sum(study, min(MOST_ROWS, study.afford(4 * len(study.names))))
    if not found:
        return Readability(kind="opaque", rows=len(pilot))
    lines = [_terms(study, found, j) for j in range(len(study.names))]
    if not all(lines):
        return Readability(kind="additive", rows=len(found.rows), scale=found.scale.name)
    known = [line for line in lines if line]
    terms = sorted((term for line in known for term in line.terms), key=lambda term: -term.size)
    formula = Formula(scale=found.scale.name, intercept=found.base + sum(line.level for line in known), terms=terms)
    abridged = any(line.abridged for line in known)
    return Readability(kind="linear", rows=len(found.rows), scale=formula.scale, formula=formula, abridged=abridged)


def _as_sum(study: Study, most: int) -> Sum | None:
    rows = study.some_rows("readability", most)
    table, scores = study.sample.table.take(rows), study.scores[rows]
    fraction = scores.min() >= 0 and scores.max() <= 1
    middle = int(np.abs(scores - (0.5 if fraction else np.median(scores))).argmin())
    questions = [Question((j,), table.values[:, j : j + 1]) for j in range(len(table.columns))]
    tried = np.vstack(study.model.whole_answers(table.take(slice(middle, middle + 1)), questions)).T
    found = []
    for scale in [own_scale(study), *[LOG_ODDS] * bool(fraction), *[LOG] * bool(scores.min() > 0)]:
        exact = np.full(len(rows), True)
        if scale is LOG_ODDS:
            near = NEAR_CERTAIN_SINGLE if (scores == scores.astype(np.float32)).all() else NEAR_CERTAIN
            exact = np.abs(np.column_stack([tried, scores]) - 0.5).max(axis=1) < 0.5 - near
        if exact.sum() < 2 * FEWEST:
            continue
        outputs, base = scale.of(scores[exact]), float(scale.of(scores[middle : middle + 1])[0])
        parts, slack = scale.of(tried[exact]) - base, TOLERANCE * float(outputs.std())
        if slack and np.abs(base + parts.sum(axis=1) - outputs).max() <= slack:
            found.append(Sum(scale, rows[exact], base, parts, slack))
    # A model of one feature adds up on every scale, and is a line on one at most.
    return max(found, key=lambda each: sum(bool(_terms(study, each, j)) for j in range(len(questions))), default=None)


@dataclass(frozen=True)
class FeatureTerms:
    level: float
    """The feature's part at zero, or else at its commonest value."""
    terms: list[Term]
    abridged: bool


def _terms(study: Study, found: Sum, j: int) -> FeatureTerms | None:
    """None where the feature's part is not a straight line."""
    column, values, part = study.sample.table.columns[j], study.sample.table.values[found.rows, j], found.parts[:, j]
    weights, quantity, terms = study.sample.weights[found.rows], column.is_quantity(values), []

    def add(label: str | None, coefficient: float, factor: Floats) -> None:
        size = abs(coefficient) * deviation(factor, weights)
        if size > 1e-3 * found.slack:
            terms.append(Term(feature=column.name, values=label, coefficient=coefficient, size=size))

    others, first, counts = np.unique(values[~quantity], return_index=True, return_counts=True)
    parts = part[~quantity][first]
    level = part[quantity][0] if quantity.any() else parts[counts.argmax()]
    if quantity.any() and np.ptp(values[quantity]):
        centre = values[quantity].mean()
        slope, middle = np.polyfit(values[quantity] - centre, part[quantity], 1)
        level = middle - slope * centre
        if np.abs(level + slope * values[quantity] - part[quantity]).max() > found.slack:
            return None
        add(None, slope, np.where(quantity, values, centre))
    shown = counts >= FEWEST
    for value, own in zip(others[shown], parts[shown], strict=True):
        label = name_of(column, value, study.settings.feature(column.name))
        add(label, own - level, same(values, value).astype(float))
    return FeatureTerms(float(level), terms, not shown.all())
