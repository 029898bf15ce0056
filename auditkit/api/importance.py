"""Which features matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditkit.api.arguments import at_least, players_of, prepared, weights_of
from auditkit.arrays import Floats
from auditkit.errors import InputError, Problem
from auditkit.explainers.shuffles import LOSSES, own_scores, shuffle_rises
from auditkit.models.model import Model
from auditkit.results.permutation import Loss


@dataclass(frozen=True, eq=False)
class Importances:
    repeats: pd.DataFrame
    """The rise in the loss, with a row for each repeat and a column for each feature or group."""
    loss: str

    @property
    def mean(self) -> pd.Series:
        return self.repeats.mean()


def permutation_importance(
    model: Any,
    X: Any,
    y: Any = None,
    repeats: int = 30,
    *,
    weights: Any = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    seed: int = 0,
) -> Importances:
    """The rise in log loss or squared error when each feature is shuffled. Without y, the squared output change."""
    model, (table,) = prepared(model, X)
    at_least("repeats", repeats, 1)
    scores = own_scores(model, table)
    loss: Loss
    loss, truth = ("prediction_change", scores) if y is None else _truth(model, y, scores)
    players, rng = players_of(table, groups), np.random.default_rng(seed)
    weights = weights_of(weights, len(table))
    rises = shuffle_rises(model, table, scores, truth, weights, list(players.values()), LOSSES[loss], repeats, rng)
    return Importances(pd.DataFrame(rises.plain.T, columns=list(players)), loss)


def _truth(model: Model, y: Any, scores: Floats) -> tuple[Loss, Floats]:
    labels = np.asarray(y).reshape(-1)
    if len(labels) != len(scores) or pd.isna(labels).any():
        raise InputError(Problem(f"y must hold an outcome for each of the {len(scores):,} rows."))
    seen = set(pd.unique(labels).tolist())
    if model.positive is not None and (model.positive in seen or seen <= set(model.classes)):
        labels = labels == model.positive
    elif (model.probability or labels.dtype.kind not in "biuf") and not seen <= {0, 1}:
        raise InputError(Problem("The labels in y do not say which class is audited.", "Pass y as 0 and 1."))
    truth = labels.astype(np.float64)
    like_probabilities = seen <= {0, 1} and scores.min() >= 0 and scores.max() <= 1
    return "log_loss" if model.probability or (
        model.probability is None and like_probabilities
    ) else "squared_error", truth
