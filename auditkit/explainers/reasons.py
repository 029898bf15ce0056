"""Decline reasons: Shapley values with each reason's features as one player, against either baseline."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.errors import Problem
from auditkit.explainers.attribution import ShapOptions, background
from auditkit.explainers.shapley import shapley_values
from auditkit.explainers.study import Study
from auditkit.models.model import Model
from auditkit.results.reasons import Baseline
from auditkit.statistics import mean

TRIFLE = 0.05
"""A reason that cost less than this share of the first one is no principal reason."""
MARGINAL_SHARE, FEWEST_MARGINAL = 0.1, 30
NONE = -1
"""An empty place in a list of reasons."""


@dataclass(frozen=True, eq=False)
class Reasoner:
    """All that it takes to give any row its reasons. It holds no audit rows but those of its baseline."""

    model: Model
    wording: tuple[str, ...]
    groups: tuple[tuple[int, ...], ...]
    baseline: Baseline
    against: Sample
    sign: int
    most: int
    rng: np.random.Generator
    samples: int | None

    def costs(self, table: Table) -> Floats:
        """Rows by reasons: how much each counted against the applicant. A row's do not depend on the other rows."""
        if not len(table):
            return np.empty((0, len(self.groups)))
        against, rng = self.against, deepcopy(self.rng)
        found = shapley_values(self.model, table, against.table, against.weights, rng, self.groups, self.samples)
        return self.sign * found.values

    def principal(self, costs: Floats) -> Ints:
        """Rows by `most`: the costliest reasons in order, and then NONE, since a list is never padded."""
        order = np.argsort(-costs, axis=1, kind="stable")[:, : self.most]
        ranked = np.take_along_axis(costs, order, axis=1)
        floor = np.maximum(TRIFLE * ranked[:, :1], 1e-9 * np.abs(costs).max(axis=1, keepdims=True))
        listed = np.full((len(costs), self.most), NONE)
        listed[:, : order.shape[1]] = np.where(ranked > floor, order, NONE)
        return listed


def reasoner(study: Study, baseline: Baseline | None = None, most: int = 4) -> Reasoner:
    """An input that the lender gave no reason is a reason of its own, since no principal factor may be left out."""
    position = {name: j for j, name in enumerate(study.names)}
    groups = {text: [position[name] for name in names] for text, names in study.settings.reasons.items()}
    for name in unmapped(study):
        groups.setdefault(study.terms.label(name), []).append(position[name])
    baseline = baseline or _usual_baseline(study)
    against = background(study)
    if baseline == "cut_off":
        against = evenly(population(study, baseline), len(against))
    return Reasoner(
        model=study.model,
        wording=tuple(groups),
        groups=tuple(tuple(dict.fromkeys(group)) for group in groups.values()),
        baseline=baseline,
        against=Sample(against.table, against.weights),
        sign=study.adverse_sign,
        most=most,
        rng=study.rng("coalitions"),
        samples=study.options(ShapOptions).samples,
    )


def unmapped(study: Study) -> list[str]:
    mapped = {name for names in study.settings.reasons.values() for name in names}
    return [name for name in study.names if name not in mapped]


def population(study: Study, baseline: Baseline) -> Sample:
    """The rows that a baseline stands for, in order of their scores."""
    rows = np.flatnonzero(study.sample.weights > 0)
    rows = rows[np.argsort(-study.adverse_sign * study.scores[rows], kind="stable")]
    if baseline == "all":
        return study.sample.take(rows)
    approved = rows[~study.declined(study.scores[rows])]
    if not len(approved):
        return study.sample.take(rows[-FEWEST_MARGINAL:])
    reached = np.cumsum(study.sample.weights[approved])
    count = max(FEWEST_MARGINAL, int(np.searchsorted(reached, MARGINAL_SHARE * reached[-1])) + 1)
    # Rows that tie with the last one have the same claim, whatever their place in the file.
    badness = study.adverse_sign * study.scores[approved]
    return study.sample.take(approved[badness >= badness[:count][-1]])


def evenly(sample: Sample, count: int) -> Sample:
    """At most `count` rows, at even steps through the sample's weight."""
    if len(sample) <= count:
        return sample
    reached = np.cumsum(sample.weights)
    rows = np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])
    return Sample(sample.table.take(rows), np.ones(count))


def _usual_baseline(study: Study) -> Baseline:
    """All applicants, unless some decline is no worse than their average, and so might be left with no reason."""
    trees, against = study.model.trees, background(study)
    output = study.model.predict if trees is None else trees.margin
    declines = np.flatnonzero(study.declined(study.scores))
    if not len(declines):
        return "all"
    mildest = declines[[np.argmin(study.adverse_sign * study.scores[declines])]]
    gap = output(study.sample.table.take(mildest))[0] - mean(output(against.table), against.weights)
    return "all" if study.adverse_sign * gap > 0 else "cut_off"


def reason_problems(study: Study) -> Iterator[Problem]:
    owner: dict[str, str] = {}
    for text, names in study.settings.reasons.items():
        if not names:
            yield Problem("The reason lists no input.", "Name the inputs behind it.", field=("reasons", text))
        for name in names:
            if owner.setdefault(name, text) != text:
                cause = f"'{name}' is also behind the reason '{owner[name]}', and its cost can be counted only once."
                yield Problem(cause, "List it under one of them, or merge the two.", field=("reasons", text))
