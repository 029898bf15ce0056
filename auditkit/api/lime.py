"""LIME on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditkit.api.arguments import at_least, prepared, weights_of
from auditkit.data.sample import Sample
from auditkit.errors import InputError, Problem
from auditkit.explainers.lime import WIDTH, fit_around
from auditkit.explainers.neighbours import draw_moves
from auditkit.results.counts import FEWEST


@dataclass(frozen=True, eq=False)
class LocalModels:
    slopes: pd.DataFrame
    """For each row and feature: per unit of a quantity, or for having the row's own category. Zero if not chosen."""
    effects: pd.DataFrame
    """The slopes times the features' spread among the neighbours, which makes them comparable."""
    predictions: pd.Series
    """Each local model's output at its own row."""
    fidelity: pd.Series
    """Each local model's R² on neighbours that it was not fitted to."""
    scale: str


def lime(
    model: Any,
    X: Any,
    data: Any = None,
    *,
    features: int = 5,
    samples: int = 5000,
    width: float = WIDTH,
    weights: Any = None,
    seed: int = 0,
) -> LocalModels:
    """A sparse linear model around each row of X, fitted to `samples` made-up neighbours.

    They stray by `width` times the standard deviations in `data`, or else in X. A fifth as many again are made to test
    the fit. Given `data`, a row's result does not depend on the other rows of X.
    """
    model, tables = prepared(model, X, *([] if data is None else [data]))
    at_least("features", features, 1)
    at_least("samples", samples, 200)
    if not 0 < width <= 1:
        raise InputError(Problem("'width' is a share, above 0 and up to 1."))
    if len(tables[-1]) < FEWEST:
        raise InputError(
            Problem("Too few rows are given to learn how the features vary.", "Pass ten or more as 'data'.")
        )
    source, rng = Sample(tables[-1], weights_of(weights, len(tables[-1]))), np.random.default_rng(seed)
    found = fit_around(model, tables[0], draw_moves(source, samples + samples // 5, width, rng), features, samples // 5)
    index = X.index if isinstance(X, pd.DataFrame) else None
    return LocalModels(
        pd.DataFrame(found.slopes, index, tables[0].names),
        pd.DataFrame(found.effects, index, tables[0].names),
        pd.Series(found.intercepts, index),
        pd.Series(found.fidelity, index),
        model.scale,
    )
