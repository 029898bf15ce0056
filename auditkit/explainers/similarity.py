"""Which rows are alike, what is typical of them, and how rare a value is."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from auditkit.arrays import Bools, Floats, Ints, totals
from auditkit.data.sample import Sample
from auditkit.data.table import Column, Table
from auditkit.explainers.binning import FEWEST, bin_column, typical_quantity
from auditkit.explainers.settings import FeatureOptions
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


def representatives(sample: Sample, scores: Floats, count: int) -> Ints:
    """Rows chosen one by one so that their features and mean score stay near those of all (herding; Welling 2009)."""
    traits = [4 * (scores[:, None] - scores.mean()) / (scores.std() or 1)]
    for column, values in zip(sample.table.columns, sample.table.values.T, strict=True):
        bins = bin_column(column, values, sample.weights, FeatureOptions(), 8, 8)
        codes, each = bins.codes[:, None], np.arange(len(bins))
        traits.append(np.where(each < bins.ranges, (codes >= 0) & (codes <= each), codes == each))
    centred = np.hstack(traits).astype(float)
    centred -= np.average(centred, axis=0, weights=sample.weights)
    costs, chosen = (centred**2).sum(axis=1), []
    for _ in range(count):
        chosen.append(best := int(costs.argmin()))
        costs += 2 * centred @ centred[best]
    return np.array(chosen)


def nearest(row: Floats, sample: Sample, widths: Floats, count: int) -> Ints:
    return np.argsort(gower(row, sample.table.values, sample.table.columns, widths), kind="stable")[:count]


def same(values: Floats, value: float | Floats) -> Bools:
    """Equality under which missing equals missing."""
    equal: Bools = (values == value) | (np.isnan(values) & np.isnan(value))
    return equal


def typical_row(sample: Sample) -> Floats:
    """For each column a round median, or else the commonest value."""
    row = np.empty(len(sample.table.columns))
    for j, column in enumerate(sample.table.columns):
        distinct, position = np.unique(sample.table.values[:, j], return_inverse=True)
        mass = totals(position, sample.weights)
        quantity = column.is_quantity(distinct)
        if mass[quantity].sum() >= mass.sum() / 2:
            row[j] = typical_quantity(distinct[quantity], mass[quantity], within=0.1)
        else:
            row[j] = distinct[~quantity][np.argmax(mass[~quantity])]
    return row


def rarity(column: Column, value: float, values: Floats, weights: Floats) -> tuple[float, float | None]:
    """The share of rows as far out as this value or equal to it, and for a quantity its percentile."""
    if not column.is_quantity(np.array([value]))[0]:
        return float(weights[same(values, value)].sum() / weights.sum()), None
    known = column.is_quantity(values)
    up_to, from_here = (
        weights[known & side].sum() / weights[known].sum() for side in (values <= value, values >= value)
    )
    return (float(up_to), float(up_to)) if up_to < from_here else (float(from_here), float(1 - from_here))


def too_rare_to_name(column: Column, value: float, values: Floats) -> bool:
    return column.is_category and int(same(values, value).sum()) < FEWEST
