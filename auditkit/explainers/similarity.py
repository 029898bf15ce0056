"""Which rows are alike, by Gower’s distance."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from auditkit.arrays import Bools, Floats, Ints, same
from auditkit.data.sample import Sample
from auditkit.data.table import Column, Table
from auditkit.statistics import quantiles


def widths_of(sample: Sample) -> Floats:
    """For each quantity, the width of its middle 90%, which outliers do not stretch. Zero for categories."""
    widths = np.zeros(len(sample.table.columns))
    for j, column in enumerate(sample.table.columns):
        values = sample.table.values[:, j]
        if (known := column.is_quantity(values) & (sample.weights > 0)).any():
            widths[j] = np.ptp(quantiles(values[known], sample.weights[known], [0.05, 0.95])) or np.ptp(values[known])
    return widths


@dataclass(frozen=True, eq=False)
class Space:
    """Rows laid out so that distances to them are quick to find."""

    table: Table
    widths: Floats
    quantity: Bools
    """Columns by rows."""
    scaled: np.typing.NDArray[np.float32]
    """Columns by rows, in widths from the column's origin. NaN for what is not a quantity."""
    origins: Floats

    @classmethod
    def of(cls, table: Table, widths: Floats) -> Self:
        quantity = np.array([c.is_quantity(v) for c, v in zip(table.columns, table.values.T, strict=True)])
        origins = np.nan_to_num(table.values[quantity.argmax(axis=1), np.arange(len(widths))])
        scaled = (table.values.T - origins[:, None]) / np.where(widths > 0, widths, np.nan)[:, None]
        return cls(table, widths, quantity, np.where(quantity, scaled, np.nan).astype(np.float32, order="C"), origins)

    def is_quantity(self, row: Floats) -> Bools:
        pairs = zip(self.table.columns, row.tolist(), strict=True)
        return np.array([not c.is_category and math.isfinite(v) and v not in c.special for c, v in pairs])

    def distances(self, row: Floats) -> Floats:
        """Gower's, from 0 to 1: quantities differ by their share of the width, and all else by 0 or 1."""
        measured = self.is_quantity(row) & (self.widths > 0)
        apart = (
            self.scaled - ((row - self.origins) / np.where(measured, self.widths, np.nan)).astype(np.float32)[:, None]
        )
        np.fmin(np.abs(apart, out=apart), 1, out=apart)
        for j in np.flatnonzero(~measured):
            apart[j] = ~same(self.table.values[:, j], row[j])
        return np.asarray(apart.mean(axis=0), dtype=np.float64)


def gower(row: Floats, others: Floats, columns: tuple[Column, ...], widths: Floats) -> Floats:
    return Space.of(Table(columns, others), widths).distances(row)


def nearest(row: Floats, sample: Sample, widths: Floats, count: int) -> Ints:
    return np.argsort(gower(row, sample.table.values, sample.table.columns, widths), kind="stable")[:count]
