"""Decline reasons: Shapley values with each reason's features as one player, against either baseline."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.errors import Problem
from auditkit.explainers.attribution import (
    CANDIDATES,
    background,
    known_values,
    on_shap_scale,
    shap_plan,
    shortcut,
)
from auditkit.explainers.coalitions import coalition_count
from auditkit.explainers.shapley import shapley_values
from auditkit.explainers.study import Study
from auditkit.explainers.typical import representatives
from auditkit.models.model import Model
from auditkit.results.reasons import Baseline
from auditkit.statistics import mean

TRIFLE = 0.05
"""A reason that cost less than this share of the first one is no principal reason."""
MARGINAL_SHARE, FEWEST_MARGINAL = 0.1, 30
MOST_COMPARED = 30_000
"""A baseline of this many rows differs from a larger one by far less than a near-tie."""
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

    @property
    def is_plain(self) -> bool:
        """Whether each reason is one feature against the usual background, so that its cost is a SHAP value."""
        return self.baseline == "all" and all(len(group) == 1 for group in self.groups)

    def plain_costs(self, shap_values: Floats) -> Floats:
        return self.sign * shap_values[:, np.ravel(self.groups)]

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
    """An input that the lender gave no reason is a reason of its own, since no principal factor may be left out.

    The usual baseline is all applicants, unless some decline is no worse than their average and so might get no reason.
    """
    position = {name: j for j, name in enumerate(study.names)}
    groups = {text: [position[name] for name in names] for text, names in study.settings.reasons.items()}
    for name in unmapped(study):
        groups.setdefault(study.terms.label(name), []).append(position[name])
    against = background(study)
    made = Reasoner(
        model=study.model,
        wording=tuple(groups),
        groups=tuple(tuple(dict.fromkeys(group)) for group in groups.values()),
        baseline="all",
        against=Sample(against.table, against.weights),
        sign=study.adverse_sign,
        most=most,
        rng=study.rng("coalitions"),
        samples=shap_plan(study).samples,
    )
    if baseline is None:
        declines = np.flatnonzero(study.declined(study.scores))
        mildest = declines[np.argsort(made.sign * study.scores[declines], kind="stable")[:1]]
        average = mean(on_shap_scale(study, against.table), against.weights)
        worse = (
            len(mildest) == 0 or made.sign * (on_shap_scale(study, study.sample.table.take(mildest))[0] - average) > 0
        )
        baseline = "all" if worse else "cut_off"
    if baseline == "all":
        return made
    return replace(made, baseline=baseline, against=_stand_ins(study, population(study, baseline), len(against)))


def costs_of(study: Study, own: Reasoner, rows: Ints) -> Floats:
    if own.is_plain and (values := known_values(study, rows)) is not None:
        return own.plain_costs(values)
    return own.costs(study.sample.table.take(rows))


def thinned(study: Study, own: Reasoner) -> Reasoner:
    if len(own.against) <= MOST_COMPARED:
        return own
    rows = study.rng("reasons thinned").choice(np.flatnonzero(own.against.weights > 0), MOST_COMPARED)
    return replace(own, against=own.against.take(np.sort(rows)))


def redrawn(study: Study, own: Reasoner) -> Reasoner:
    """The same baseline from another sample of its applicants, drawn with replacement."""
    rows, rng = population(study, own.baseline), study.rng("reasons redrawn")
    drawn = rng.choice(rows, min(len(rows), max(len(own.against), CANDIDATES)))
    if len(drawn) > len(own.against):
        return replace(own, against=_stand_ins(study, drawn, len(own.against)), rng=rng)
    rows, times = np.unique(drawn, return_counts=True)
    return replace(own, against=Sample(study.sample.table.take(rows), times * study.sample.weights[rows]), rng=rng)


def affordable_rows(study: Study, own: Reasoner, times: int) -> int:
    calls = (1 + coalition_count(len(own.groups), own.samples)) * len(own.against)
    return len(study.sample) if shortcut(study) else study.afford(times * calls)


def unmapped(study: Study) -> list[str]:
    mapped = {name for names in study.settings.reasons.values() for name in names}
    return [name for name in study.names if name not in mapped]


def population(study: Study, baseline: Baseline) -> Ints:
    """The rows that a baseline stands for. Where nobody is approved, those that came closest are the marginal ones."""
    rows = np.flatnonzero(study.sample.weights > 0)
    if baseline == "all":
        return rows
    badness = study.adverse_sign * study.scores
    rows = rows[np.argsort(-badness[rows], kind="stable")]
    approved = rows[~study.declined(study.scores[rows])]
    if not len(approved):
        return rows[-FEWEST_MARGINAL:]
    reached = np.cumsum(study.sample.weights[approved])
    count = max(FEWEST_MARGINAL, int(np.searchsorted(reached, MARGINAL_SHARE * reached[-1])) + 1)
    # Rows that tie with the last one have the same claim, whatever their place in the file.
    last = badness[approved[:count][-1]]
    return np.sort(approved.compress(badness[approved] >= last))


def _stand_ins(study: Study, rows: Ints, count: int) -> Sample:
    """The rows themselves, or else `count` of them that between them resemble the rest."""
    if len(rows) > (most := count if count > CANDIDATES // 10 else CANDIDATES):
        rows = np.sort(study.rng("reasons").choice(rows, most, replace=False))
    sample = Sample(study.sample.table.take(rows), study.sample.weights[rows])
    if len(rows) <= count:
        return sample
    return Sample(sample.table.take(representatives(sample, study.scores[rows], count)), np.ones(count))


def reason_problems(study: Study) -> Iterator[Problem]:
    owner: dict[str, str] = {}
    for text, names in study.settings.reasons.items():
        if not names:
            yield Problem("The reason lists no input.", "Name the inputs behind it.", field=("reasons", text))
        for name in names:
            if owner.setdefault(name, text) != text:
                cause = f"'{name}' is also behind the reason '{owner[name]}', and its cost can be counted only once."
                yield Problem(cause, "List it under one of them, or merge the two.", field=("reasons", text))
