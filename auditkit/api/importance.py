"""Which features matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditkit.api.arguments import at_least, players_of, prepared, scored, study_for, weights_of, with_options
from auditkit.arrays import Floats
from auditkit.errors import InputError, Problem
from auditkit.explainers import interactions
from auditkit.explainers.native import native_scores
from auditkit.explainers.shuffles import shuffle_rises
from auditkit.models.model import Model
from auditkit.models.splits import splits_of
from auditkit.results.permutation import Loss

SCALE_ROWS = 5000
"""Enough to tell whether a model is often certain, which decides the scale of its interactions."""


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
    loss: Loss | None = None,
    seed: int = 0,
) -> Importances:
    """The rise in log loss or squared error when each feature is shuffled. Without y, the squared output change.

    `loss` may also be "absolute_error" or "auc". Each of `groups` is shuffled as one.
    """
    model, (table,) = prepared(model, X)
    at_least("repeats", repeats, 1)
    scores = model.rescore(table)
    usual, truth = (
        ("prediction_change", scores) if y is None or loss == "prediction_change" else _truth(model, y, scores)
    )
    loss = _allowed(loss or usual, usual, truth)
    players, rng = players_of(table, groups), np.random.default_rng(seed)
    weights = weights_of(weights, len(table))
    rises = shuffle_rises(model, table, scores, truth, weights, list(players.values()), loss, repeats, rng)
    return Importances(pd.DataFrame(rises.plain.T, columns=list(players)), loss)


@dataclass(frozen=True, eq=False)
class NativeImportances:
    scores: pd.DataFrame
    """For each feature: `weight`, `cover`, `gain`, `total_gain`, and `saabas`, the mean absolute Saabas value."""
    saabas: pd.DataFrame
    """A row for each row and a column for each feature."""
    scale: str


def native_importance(model: Any, X: Any, *, weights: Any = None) -> NativeImportances:
    """A tree model's own scores, in the raw features. None of them is consistent, as SHAP values are."""
    model, (table,) = prepared(model, X)
    if model.trees is None or (splits := splits_of(model, table.names)) is None:
        raise InputError(Problem("These scores need a tree model that auditkit can read.", " ".join(model.notes)))
    values = model.trees.saabas(table)
    scores = pd.DataFrame(native_scores(splits, values, weights_of(weights, len(table))), table.names)
    saabas = pd.DataFrame(values, X.index if isinstance(X, pd.DataFrame) else None, table.names)
    return NativeImportances(scores, saabas, splits.ensemble.link.scale)


def interaction_strengths(
    model: Any, X: Any, top: int = 10, *, rows: int | None = None, weights: Any = None, seed: int = 0
) -> pd.DataFrame:
    """The noticeable pairs, strongest first: by SHAP interaction values for trees, and as Friedman does otherwise.

    `strength` is the interaction's standard deviation on `attrs["scale"]`, and `relative` its share of the output's.
    """
    study = with_options(study_for(model, X, weights, seed), interactions.InteractionOptions, top=top, rows=rows)
    if len(study.names) < 2:
        raise InputError(Problem("Interactions need at least two inputs."))
    found = interactions.summarise(scored(study, max(rows or 0, SCALE_ROWS)), plotted=0)
    pairs = [(*pair.features, pair.strength, pair.relative, pair.h_squared) for pair in found.pairs]
    frame = pd.DataFrame(pairs, columns=["first", "second", "strength", "relative", "h_squared"])
    frame.attrs = {"method": found.method, "scale": found.scale, "rows": found.rows}
    return frame


def _allowed(loss: str, usual: str, truth: Floats) -> Loss:
    fitting: list[Loss] = ["prediction_change"]
    if usual != "prediction_change":
        fitting += ["squared_error", "absolute_error"]
        fitting += ["auc"] if np.isin(truth, (0, 1)).all() else []
        fitting += ["log_loss"] if usual == "log_loss" else []
    if loss not in fitting:
        raise InputError(
            Problem(f"The loss '{loss}' does not fit this model and y.", f"Choose from: {', '.join(fitting)}.")
        )
    return fitting[fitting.index(loss)]


def _truth(model: Model, y: Any, scores: Floats) -> tuple[Loss, Floats]:
    labels = np.asarray(y).reshape(-1)
    if len(labels) != len(scores) or pd.isna(labels).any():
        raise InputError(Problem(f"y must hold an outcome for each of the {len(scores):,} rows."))
    seen = set(pd.unique(labels).tolist())
    # Outcomes coded 1 and 2 would otherwise pass for those of a model with the classes 0 and 1.
    foreign = len(model.classes) == 2 and not seen <= set(model.classes)
    if model.positive is not None and not foreign and (model.positive in seen or seen <= set(model.classes)):
        labels = labels == model.positive
    elif (model.probability or labels.dtype.kind not in "biuf") and not seen <= {0, 1}:
        raise InputError(Problem("The labels in y do not say which class is audited.", "Pass y as 0 and 1."))
    truth = labels.astype(np.float64)
    if not np.isfinite(truth).all():
        raise InputError(Problem("y holds an infinite value."))
    like_probabilities = seen <= {0, 1} and scores.min() >= 0 and scores.max() <= 1
    return "log_loss" if model.probability or (
        model.probability is None and like_probabilities
    ) else "squared_error", truth
