"""The explainers on their own, for frames in Python. Results hold real rows' values, unlike those of an audit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditkit.arrays import Floats
from auditkit.data.frames import tables_from
from auditkit.data.table import Table
from auditkit.errors import InputError, Problem, suggest
from auditkit.explainers.pdp import observed_grid, sweep
from auditkit.explainers.shapley import shapley_values
from auditkit.explainers.shuffles import LOSSES, own_scores, shuffle_rises
from auditkit.models.load import load_model
from auditkit.models.model import Model
from auditkit.models.trees import with_trees
from auditkit.results.permutation import Loss


@dataclass(frozen=True, eq=False)
class ShapValues:
    values: pd.DataFrame
    """A row for each row and a column for each feature or group. A row adds up to its output less the baseline."""
    baseline: float
    scale: str
    method: str
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ShapInteractions:
    values: Floats
    """Rows by features by features, with main effects on the diagonal. Each row of a matrix sums to a SHAP value."""
    features: list[str]
    baseline: float
    scale: str


@dataclass(frozen=True, eq=False)
class Dependence:
    grid: Any
    average: Floats
    ice: Floats
    """Rows by grid points."""
    scale: str


@dataclass(frozen=True, eq=False)
class Importances:
    repeats: pd.DataFrame
    """The rise in the loss, with a row for each repeat and a column for each feature or group."""
    loss: str

    @property
    def mean(self) -> pd.Series:
        return self.repeats.mean()


def shap_values(
    model: Any,
    X: Any,
    background: Any = None,
    *,
    weights: Any = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> ShapValues:
    """Shapley values of each row of X against every row of `background`, which `weights` weigh.

    Without a background, trees give path-dependent values and other models use X. Each of `groups` is one player.
    """
    model, tables = prepared(model, X, *([] if background is None else [background]))
    if background is None and weights is not None:
        raise InputError(Problem("'weights' are those of the background, and none was given.", "Pass background=X."))
    against = None if background is None else tables[1]
    players = _players(tables[0], groups)
    weights = None if against is None or weights is None else _weights(weights, len(against))
    grouped = list(players.values()) if groups else None
    found = shapley_values(model, tables[0], against, weights, np.random.default_rng(seed), grouped, samples)
    values = pd.DataFrame(found.values, X.index if isinstance(X, pd.DataFrame) else None, list(players), copy=False)
    return ShapValues(values, found.baseline, found.scale, found.method, model.notes)


def shap_interactions(model: Any, X: Any) -> ShapInteractions:
    """Path-dependent SHAP interaction values of a tree model."""
    model, (table,) = prepared(model, X)
    if model.trees is None:
        raise InputError(Problem("Interaction values need a tree model that auditkit can read.", " ".join(model.notes)))
    values = np.empty((len(table), len(table.columns), len(table.columns)))
    for rows, block in model.trees.interactions(table):
        values[rows] = block
    baseline = float(model.trees.margin(table.take(slice(1)))[0] - values[0].sum())
    return ShapInteractions(values, table.names, baseline, model.trees.scale)


def partial_dependence(
    model: Any, X: Any, features: Iterable[str] | None = None, points: int = 50, *, weights: Any = None
) -> dict[str, Dependence]:
    """For each feature, the final output of every row at up to `points` of the values in X, and their mean."""
    model, (table,) = prepared(model, X)
    _at_least("points", points, 2)
    asked = positions(table, table.names if features is None else features)
    grids = {j: observed_grid(table.columns[j], table.values[:, j], points) for j in asked}
    sweeps = sweep(model, table, grids, _weights(weights, len(table)), np.arange(len(table)))
    return {
        table.columns[j].name: Dependence(np.asarray(table.columns[j].decode(grids[j])), s.average, s.ice, model.scale)
        for j, s in sweeps.items()
    }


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
    _at_least("repeats", repeats, 1)
    scores = own_scores(model, table)
    loss: Loss
    loss, truth = ("prediction_change", scores) if y is None else _truth(model, y, scores)
    players, rng = _players(table, groups), np.random.default_rng(seed)
    weights = _weights(weights, len(table))
    rises = shuffle_rises(model, table, scores, truth, weights, list(players.values()), LOSSES[loss], repeats, rng)
    return Importances(pd.DataFrame(rises.plain.T, columns=list(players)), loss)


def prepared(source: Any, *frames: Any) -> tuple[Model, list[Table]]:
    model = load_model(source)
    tables = tables_from(frames, model.inputs)
    return with_trees(model, *tables), tables


def positions(table: Table, names: Iterable[str]) -> list[int]:
    known = {name: j for j, name in enumerate(table.names)}
    asked = [names] if isinstance(names, str) else [str(name) for name in names]
    if unknown := [name for name in asked if name not in known]:
        raise InputError(*(Problem(f"The model has no input '{name}'.", suggest(name, known)) for name in unknown))
    return [known[name] for name in asked]


def _players(table: Table, groups: Mapping[str, Sequence[str]] | None) -> dict[str, tuple[int, ...]]:
    """The groups, and then each feature that is in none."""
    players = {name: tuple(positions(table, members)) for name, members in (groups or {}).items()}
    grouped = [j for members in players.values() for j in members]
    single = {name: (j,) for j, name in enumerate(table.names) if j not in grouped}
    if len(set(grouped)) < len(grouped) or not all(players.values()) or single.keys() & players.keys():
        raise InputError(Problem("Groups must not be empty, overlap, or take the name of a feature outside them."))
    return players | single


def _weights(weights: Any, rows: int) -> Floats:
    values = np.ones(rows) if weights is None else np.asarray(weights, dtype=np.float64)
    if values.shape != (rows,) or not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise InputError(Problem(f"'weights' must be {rows:,} finite numbers, none negative and not all zero."))
    return values


def _at_least(name: str, value: int, least: int) -> None:
    if value < least:
        raise InputError(Problem(f"'{name}' must be at least {least}."))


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
