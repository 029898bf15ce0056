import numpy as np
import pandas as pd
import pytest

from auditkit.data.table import Column, Input, Table


@pytest.fixture(scope="session")
def loans():
    """Inputs with blanks and categories of text and of numbers, and a quantity that depends on each."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.normal(size=300).round(2),
            "home": pd.Categorical(rng.choice(["rent", "own", "NA", None], 300)),
            "debt": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300).round(2)),
            "term": pd.Categorical(rng.choice([12, 36, 60], 300)),
        }
    )
    risk = frame.debt.fillna(2) - frame.income + 2 * (frame.home == "rent") - 2 * (frame.term == 36)
    return frame, risk + rng.normal(size=300)


@pytest.fixture(scope="session")
def numbers(loans):
    frame, risk = loans
    return frame[["income", "debt"]].fillna(0.0), risk


@pytest.fixture(scope="session")
def table_for():
    """A frame as the table that a model expects: its inputs in its order, and its levels before any others."""

    def build(model, frame):
        columns, values = [], []
        for known in model.inputs or map(Input, frame.columns):
            cells = frame[known.name]
            if known.kind == "category" or not pd.api.types.is_numeric_dtype(cells):
                levels = tuple(dict.fromkeys([*known.levels, *cells.dropna().tolist()]))
                columns.append(Column(known.name, levels, "object"))
                values.append([np.nan if pd.isna(cell) else levels.index(cell) for cell in cells.tolist()])
            else:
                columns.append(Column(known.name))
                values.append(cells.to_numpy(float))
        return Table(tuple(columns), np.array(values, dtype=float).T.copy())

    return build


@pytest.fixture(scope="session")
def scored(table_for):
    return lambda model, frame: model.native_predict(table_for(model, frame))
