"""How the output moves with one feature or two."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.api.arguments import at_least, positions, prepared, weights_of
from auditkit.arrays import Floats
from auditkit.explainers.pdp import observed_grid, sweep


@dataclass(frozen=True, eq=False)
class Dependence:
    grid: Any
    average: Floats
    ice: Floats
    """Rows by grid points."""
    scale: str


def partial_dependence(
    model: Any, X: Any, features: Iterable[str] | None = None, points: int = 50, *, weights: Any = None
) -> dict[str, Dependence]:
    """For each feature, the final output of every row at up to `points` of the values in X, and their mean."""
    model, (table,) = prepared(model, X)
    at_least("points", points, 2)
    asked = positions(table, table.names if features is None else features)
    grids = {j: observed_grid(table.columns[j], table.values[:, j], points) for j in asked}
    sweeps = sweep(model, table, grids, weights_of(weights, len(table)), np.arange(len(table)))
    return {
        table.columns[j].name: Dependence(np.asarray(table.columns[j].decode(grids[j])), s.average, s.ice, model.scale)
        for j, s in sweeps.items()
    }
