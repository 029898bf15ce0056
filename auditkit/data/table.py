"""The one typed table: a matrix of floats, and what each column's numbers mean."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from auditkit.arrays import Bools, Floats, Ints

Level = str | int | float | bool


@dataclass(frozen=True)
class Input:
    """What a model says of one of its inputs. It decides how the column is found and read."""

    name: str
    kind: Literal["number", "category"] | None = None
    """None where the model does not say, and the cells decide."""
    levels: tuple[Level, ...] = ()
    """The categories that the model knows, in its own order and types."""


@dataclass(frozen=True)
class Column:
    name: str
    """The model's name for the input."""
    levels: tuple[Level, ...] | None = None
    """For a category, what each code stands for: the model's own levels in its order, then any that it never saw."""
    dtype: str = "float64"
    """The pandas type in which a model that takes frames is handed the column."""
    special: tuple[float, ...] = ()
    """Codes among the numbers that are not quantities, such as -9 for "no record"."""

    @property
    def is_category(self) -> bool:
        return self.levels is not None

    def is_quantity(self, values: Floats) -> Bools:
        """Which values may be ordered and averaged: not missing, not infinite, not a code."""
        if self.is_category:
            return np.zeros(values.shape, dtype=bool)
        quantity: Bools = np.isfinite(values)
        for code in self.special:
            quantity &= values != code
        return quantity

    def decode(self, values: Floats) -> Any:
        """The values in the user's own types. Whole-number types widen to float only if a value needs it."""
        if self.levels is None:
            fits = self.dtype.startswith("float") or (np.isfinite(values).all() and (values == np.rint(values)).all())
            return values.astype(self.dtype, copy=False) if fits else values
        codes = np.where(np.isnan(values), -1, values).astype(np.intp)
        if self.dtype == "category":
            return pd.Categorical.from_codes(codes, pd.Index(self.levels), validate=False)
        if (codes < 0).any() or self.dtype == "object":
            numeric = self.dtype.startswith(("int", "float"))
            return pd.Series([*self.levels, np.nan], dtype=float if numeric else object).take(codes).array
        return pd.array(self.levels, dtype=self.dtype).take(codes)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows by columns. A category is held as its position in `Column.levels`, and a missing value as NaN."""

    columns: tuple[Column, ...]
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def quantities(self) -> Bools:
        """Which cells are quantities."""
        return np.array([c.is_quantity(v) for c, v in zip(self.columns, self.values.T, strict=True)]).T

    def take(self, rows: Ints | Bools | slice) -> Self:
        return self.holding(self.values[rows])

    def holding(self, values: Floats) -> Self:
        """Other rows, real or made up, under the same columns."""
        return type(self)(self.columns, values)

    def frame(self) -> pd.DataFrame:
        """The rows as the user's own code would hold them. The frame is the receiver's to change."""
        if all(column.dtype == "float64" and not column.is_category for column in self.columns):
            return pd.DataFrame(self.values.copy(order="K"), columns=_index(tuple(self.names)).view(), copy=False)
        decoded = (column.decode(self.values[:, j]) for j, column in enumerate(self.columns))
        return pd.DataFrame(
            {c.name: pd.Series(cells, dtype=cells.dtype) for c, cells in zip(self.columns, decoded, strict=True)}
        )


@lru_cache(maxsize=8)
def _index(names: tuple[str, ...]) -> pd.Index:
    """To make one takes as long as a small model does for a few hundred rows."""
    return pd.Index(names)
