"""How much a loss rises when features are shuffled among the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats
from auditkit.data.table import Table
from auditkit.models.model import Model, Question
from auditkit.results.permutation import Loss

RowLoss = Callable[[Floats, Floats], Floats]
"""From scores (rows by tries) and what they are compared with (one column) to each one's loss."""


def log_loss(scores: Floats, outcome: Floats) -> Floats:
    losses = scores + (outcome - 1)
    np.abs(losses, out=losses)
    np.maximum(losses, np.finfo(np.float64).eps, out=losses)
    return np.negative(np.log(losses, out=losses), out=losses)


def squared_error(scores: Floats, truth: Floats) -> Floats:
    errors = scores - truth
    return np.square(errors, out=errors)


LOSSES: dict[Loss, RowLoss] = {"log_loss": log_loss, "squared_error": squared_error, "prediction_change": squared_error}


@dataclass(frozen=True, eq=False)
class Rises:
    """Both are groups by runs."""

    plain: Floats
    resampled: Floats
    """The same shuffles, with each run's rows drawn again with replacement. Empty unless asked for."""


def shuffle_rises(
    model: Model,
    table: Table,
    scores: Floats,
    truth: Floats,
    weights: Floats,
    groups: Sequence[tuple[int, ...]],
    loss: RowLoss,
    runs: int,
    rng: np.random.Generator,
    resample: bool = False,
) -> Rises:
    count = len(table)
    shares = weights / weights.sum()
    donors = np.empty((count, runs), dtype=np.int32)
    for run in range(runs):
        # With weights, a row hands on its value as often as the population that it stands for would.
        donors[:, run] = rng.permutation(count) if np.ptp(weights) == 0 else rng.choice(count, count, p=shares)
    drawn = np.empty((count, runs if resample else 0))
    for run in range(drawn.shape[1]):
        drawn[:, run] = weights * np.bincount(rng.integers(count, size=count), minlength=count)
    drawn /= drawn.sum(axis=0)

    before = loss(scores[:, None], truth[:, None])
    rises = Rises(np.zeros((len(groups), runs)), np.zeros((len(groups), drawn.shape[1])))
    # A slice is a view, so single features cost no copy of the table.
    columns = [table.values[:, slice(g[0], g[0] + 1) if len(g) == 1 else list(g)] for g in groups]
    questions = [Question(group, values, donors) for group, values in zip(groups, columns, strict=True)]
    for answer in model.what_if(table, questions):
        rise = loss(answer.scores, truth[answer.rows, None])
        rise -= before[answer.rows]
        rises.plain[answer.question] += shares[answer.rows] @ rise
        if resample:
            rises.resampled[answer.question] += np.einsum("ir,ir->r", drawn[answer.rows], rise)
    return rises


def own_scores(model: Model, table: Table) -> Floats:
    """The rows' scores by the route that shuffled rows take, so that an unused feature's rise is exactly zero."""
    unchanged = Question((0,), table.values[:, :1], np.arange(len(table), dtype=np.int32)[:, None])
    scores = np.empty(len(table))
    for answer in model.what_if(table, [unchanged]):
        scores[answer.rows] = answer.scores[:, 0]
    return scores
