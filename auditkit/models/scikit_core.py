"""The last estimator of a scikit-learn model, and the matrix that reaches it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from auditkit.arrays import Floats
from auditkit.data.table import Table
from auditkit.models.boosting import Boosted, chosen_rounds
from auditkit.models.inputs import without_sentinel
from auditkit.models.libraries import library_of
from auditkit.models.model import Core
from auditkit.models.options import ModelOptions
from auditkit.models.pipelines import ColumnNeed, members
from auditkit.models.scikit_rows import calling


def core_of(
    final: Any, boosted: Boosted | None, steps: list[Any], feed: Callable[[Table], Any], needs: list[ColumnNeed]
) -> Core | None:
    if not boosted and (library_of(final) != "sklearn" or members(final)):
        return None
    # A tree that takes categories has an encoder of its own, whose codes are what it splits on.
    encoder = None if boosted else getattr(final, "_preprocessor", None)

    def matrix(table: Table) -> Floats:
        with calling(table, needs):
            rows = feed(table)
            for step in steps:
                rows = step.transform(rows)
            if encoder is not None:
                return _own_codes(encoder, rows)
        return _dense(rows, boosted)

    before = Pipeline([(f"step{i}", step) for i, step in enumerate([*_placing(needs), *steps])]) if steps else None
    if not boosted:
        return Core(final, matrix, steps=before)
    rounds = chosen_rounds(boosted.total, boosted.best, ModelOptions(path=""))[0]
    return Core(boosted.booster, matrix, rounds=None if rounds == boosted.total else rounds, steps=before)


def _placing(needs: list[ColumnNeed]) -> list[Any]:
    """A first step that spreads the inputs over the training columns, for code that traces columns through steps.
    Any input will do in the place of a dropped column."""
    used = np.array([need.used for need in needs])
    if used.all():
        return []
    places = np.maximum(np.cumsum(used) - 1, 0).tolist()
    return [ColumnTransformer([("placed", "passthrough", places)]).fit(np.zeros((1, used.sum())))]


def _own_codes(encoder: Any, rows: Any) -> Floats:
    """The encoder moves categories to the front. Put them back, in the order that the estimator is given."""
    coded = np.asarray(encoder.transform(rows), dtype=np.float64)
    order = [j for name, _, _ in encoder.transformers_ for j in encoder._transformer_to_input_indices[name]]
    return coded[:, np.argsort(order)]


def _dense(rows: Any, boosted: Boosted | None) -> Floats:
    if sparse.issparse(rows):
        # To XGBoost an entry that is not stored is missing, and not zero.
        entries = rows.tocoo()
        rows = np.full(entries.shape, np.nan if boosted and library_of(boosted.booster) == "xgboost" else 0.0)
        rows[entries.row, entries.col] = entries.data
    elif isinstance(rows, pd.DataFrame) and boosted and boosted.levels:
        rows = rows.copy()
        for j, levels in boosted.levels.items():
            codes = pd.Index(levels).get_indexer(rows.iloc[:, j])
            rows.isetitem(j, np.array([*boosted.codes[j], np.nan])[codes])
    values = np.asarray(rows, dtype=np.float64)
    return without_sentinel(values, boosted.missing) if boosted and boosted.missing is not None else values
