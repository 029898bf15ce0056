"""LIME on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditkit.api.arguments import at_least, prepared, weights_of
from auditkit.data.sample import Sample
from auditkit.errors import InputError, Problem
from auditkit.explainers.lime import cloud_around, explain_row, fidelity
from auditkit.explainers.similarity import widths_of

HELD_OUT = 0.2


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
    width: float = 0.25,
    weights: Any = None,
    seed: int = 0,
) -> LocalModels:
    """A sparse linear model around each row of X, fitted to the nearest `width` of `samples` rows made from `data`.

    Without `data`, X serves. A fifth as many rows again are made to test the fits. A row's result does not depend on
    the other rows of X.
    """
    model, tables = prepared(model, X, *([] if data is None else [data]))
    at_least("features", features, 1)
    at_least("samples", samples, 200)
    if not 0 < width <= 1:
        raise InputError(Problem("'width' is a share, above 0 and up to 1."))
    source, rng = Sample(tables[-1], weights_of(weights, len(tables[-1]))), np.random.default_rng(seed)
    widths = widths_of(source)
    cloud, held_out = (cloud_around(model, source, widths, count, rng) for count in (samples, int(HELD_OUT * samples)))
    models = [explain_row(cloud, row, width, features) for row in tables[0].values]
    fits = [fidelity(local, held_out, row, width) for local, row in zip(models, tables[0].values, strict=True)]
    index = X.index if isinstance(X, pd.DataFrame) else None
    return LocalModels(
        pd.DataFrame(np.array([local.slopes for local in models]), index, tables[0].names),
        pd.DataFrame(np.array([local.effects for local in models]), index, tables[0].names),
        pd.Series([local.intercept for local in models], index),
        pd.Series(fits, index),
        model.scale,
    )
