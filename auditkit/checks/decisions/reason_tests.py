"""The tests of decline reasons, as arrays with an entry for each decline."""

import numpy as np

from auditkit.arrays import Bools, Floats, Ints, slices
from auditkit.checks.decisions.reason_options import ReasonOptions
from auditkit.data.names import fold
from auditkit.data.table import Table
from auditkit.explainers.reasons import NONE, Reasoner
from auditkit.explainers.study import Study
from auditkit.models.model import BATCH_CELLS, Question
from auditkit.statistics import log_odds, midranks

UNKNOWN = -2
"""A reason that was sent, and that the spec does not know."""
REFERENCE_VALUES = 32
MOST_DRAWS, FIDELITY_ROWS = 16, 4000


def sent_reasons(study: Study, reasoner: Reasoner, options: ReasonOptions) -> Ints:
    """Rows by columns: the lender's reasons, known by their wording, their code, or an input's name or label."""
    known = {
        fold(text): reason
        for reason, group in enumerate(reasoner.groups)
        for j in group
        for text in (study.terms.label(study.names[j]), study.names[j])
    } | {fold(text): reason for reason, text in enumerate(reasoner.wording)}
    known |= {_code(code): known[fold(text)] for code, text in options.codes.items()}
    extras = study.sample.extras
    assert extras is not None
    listed = np.full((len(extras), len(options.sent)), NONE)
    for place, name in enumerate(options.sent):
        j = [fold(each) for each in extras.names].index(fold(name))
        filled, levels = ~np.isnan(extras.values[:, j]), extras.columns[j].levels
        distinct, position = np.unique(extras.values[filled, j], return_inverse=True)
        texts = [str(value if levels is None else levels[int(value)]) for value in distinct]
        reasons = [known.get(fold(text), known.get(_code(text), UNKNOWN)) for text in texts]
        listed[filled, place] = np.array(reasons, dtype=int)[position]
    return listed


def _code(text: str) -> str:
    """Codes such as 07 are read from a file as numbers."""
    try:
        return str(float(text))
    except ValueError:
        return fold(text)


def members(listed: Ints, reasons: int) -> Bools:
    """Rows by reasons: whether it is listed."""
    stated = np.zeros((len(listed), reasons + 1), dtype=bool)
    np.put_along_axis(stated, np.where(listed < 0, reasons, listed), True, axis=1)
    return stated[:, :reasons]


def direct_costs(study: Study, reasoner: Reasoner, table: Table, scores: Floats) -> Floats:
    """What each decline gains when one reason alone takes reference values. It owes nothing to Shapley's formula."""
    against, trees = reasoner.against, study.model.trees
    odds = study.terms.output.probability and not (trees and trees.scale == "probability")

    def additive(outputs: Floats) -> Floats:
        return log_odds(outputs, 1e-9) if odds else outputs

    few, questions = len(against) <= REFERENCE_VALUES, []
    shares = against.weights / against.weights.sum() if few else np.full(REFERENCE_VALUES, 1 / REFERENCE_VALUES)
    for group in reasoner.groups:
        values = against.table.values[:, list(group)]
        if not few:
            order = np.lexsort(values.T)
            reached = np.cumsum(against.weights[order])
            values = values[order[np.searchsorted(reached, midranks(shares) * reached[-1])]]
        questions.append(Question(group, values))
    costs = np.repeat(additive(scores)[:, None], len(questions), axis=1)
    for answer in study.model.what_if(table, questions):
        costs[answer.rows, answer.question] -= additive(answer.scores) @ shares
    return reasoner.sign * costs


def helped(stated: Bools, costs: Floats, tolerance: float) -> Bools:
    return np.asarray((stated & (costs < -_slack(costs, tolerance)[:, None])).any(axis=1))


def outweighed(stated: Bools, costs: Floats, tolerance: float) -> Bools:
    """A stated reason that helped is the business of `helped`, and counts here as one that cost nothing."""
    weakest = np.maximum(np.where(stated, costs, np.inf).min(axis=1), 0)
    return np.asarray(np.where(stated, -np.inf, costs).max(axis=1) > weakest + _slack(costs, tolerance))


def still_first(first: Ints, costs: Floats, tolerance: float) -> Bools:
    return np.asarray(costs[np.arange(len(first)), first] >= costs.max(axis=1) - _slack(costs, tolerance))


def _slack(costs: Floats, tolerance: float) -> Floats:
    """Measured against the largest reason, unless that is dwarfed by something in the applicant's favour."""
    return np.asarray(tolerance * np.maximum(costs.max(axis=1), np.abs(costs).max(axis=1) / 2) + 1e-12)


def gains(study: Study, reasoner: Reasoner, table: Table, stated: Bools, costs: Floats) -> Floats:
    """What moving the stated reasons gains, then as many next-ranked ones, then as many unstated ones at random."""
    rng, against = study.rng("reason fidelity"), reasoner.against
    reason_of = np.empty(len(table.columns), dtype=int)
    for reason, group in enumerate(reasoner.groups):
        reason_of[list(group)] = reason
    draws = int(np.clip(FIDELITY_ROWS // len(table), 1, MOST_DRAWS))
    row = np.repeat(np.arange(len(table)), draws)
    others = rng.choice(len(against), len(row), p=against.weights / against.weights.sum())
    moved, step = np.empty((3, len(row))), max(1, BATCH_CELLS // len(table.columns))
    for part in slices(len(row), step):
        own, said, theirs = table.values[row[part]], stated[row[part]], against.table.values[others[part]]
        rivals = (_unstated(said, merit) for merit in (costs[row[part]], rng.random(said.shape)))
        for i, chosen in enumerate((said, *rivals)):
            moved[i, part] = study.model.rescore(table.holding(np.where(chosen[:, reason_of], theirs, own)))
    return np.asarray(reasoner.sign * (study.model.rescore(table) - moved.reshape(3, len(table), draws).mean(axis=2)))


def _unstated(stated: Bools, merit: Floats) -> Bools:
    rank = np.argsort(np.argsort(np.where(stated, np.inf, -merit), axis=1, kind="stable"), axis=1)
    return np.asarray(~stated & (rank < stated.sum(axis=1, keepdims=True)))


def absent(reasoner: Reasoner, table: Table) -> Bools:
    """Rows by reasons: whether all of its inputs are missing values or special codes."""
    blank = np.column_stack(
        [np.isnan(v) | np.isin(v, c.special) for c, v in zip(table.columns, table.values.T, strict=True)]
    )
    return np.column_stack([blank[:, list(group)].all(axis=1) for group in reasoner.groups])
