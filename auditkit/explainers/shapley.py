"""Shapley values against a background, by the best route that the model allows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats
from auditkit.data.table import Table
from auditkit.explainers.coalitions import by_coalitions
from auditkit.models.linear import read_linear
from auditkit.models.model import Model
from auditkit.results.shap import Method

Groups = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Attribution:
    values: Floats
    """Rows by players. Each row adds up to its output less the baseline."""
    baseline: float
    scale: str
    method: Method
    errors: Floats | None = None
    """The standard error of each value, where coalitions were sampled."""


def shapley_values(
    model: Model,
    table: Table,
    background: Table | None,
    weights: Floats | None,
    rng: np.random.Generator,
    groups: Groups | None = None,
    samples: int | None = None,
) -> Attribution:
    """Without a background, trees use their own training counts and other models use `table`."""
    if model.trees is not None:
        values, baseline = model.trees.shap(table, background, weights, groups)
        method: Method = "path_dependent_tree" if background is None else "interventional_tree"
        return Attribution(values, baseline, model.trees.scale, method)

    background = table if background is None else background
    shares = np.full(len(background), 1 / len(background)) if weights is None else weights / weights.sum()
    player_of = np.arange(len(table.columns))
    for player, group in enumerate(groups or ()):
        player_of[list(group)] = player
    if linear := read_linear(model, background):
        means = shares @ linear.terms(background)
        values = (linear.terms(table) - means) @ np.eye(player_of.max() + 1)[player_of]
        return Attribution(values, linear.intercept + float(means.sum()), linear.scale, "linear")
    values, baseline, errors = by_coalitions(model, table, background, shares, player_of, samples, rng)
    return Attribution(values, baseline, model.scale, "enumeration" if errors is None else "kernel", errors)
