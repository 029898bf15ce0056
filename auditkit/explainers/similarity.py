"""Which rows are alike, what is typical of them, and how rare a value is."""

import numpy as np

from auditkit.arrays import Bools, Floats, Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Column
from auditkit.explainers.binning import FEWEST, typical_quantity
from auditkit.statistics import quantiles


def spans(sample: Sample) -> Floats:
    """For each quantity, the width of its middle 90%, which outliers do not stretch. Zero for categories."""
    widths = np.zeros(len(sample.table.columns))
    for j, column in enumerate(sample.table.columns):
        values = sample.table.values[:, j]
        if (known := column.is_quantity(values) & (sample.weights > 0)).any():
            widths[j] = np.ptp(quantiles(values[known], sample.weights[known], [0.05, 0.95])) or np.ptp(values[known])
    return widths


def gower(row: Floats, others: Floats, columns: tuple[Column, ...], widths: Floats) -> Floats:
    """Gower's distance from 0 to 1: quantities differ by their share of `widths`, and all else by 0 or 1."""
    total = np.zeros(len(others))
    for j, column in enumerate(columns):
        differs = ~same(others[:, j], row[j])
        if widths[j] and column.is_quantity(row[j : j + 1])[0]:
            apart = np.minimum(np.abs(others[:, j] - row[j]) / widths[j], 1)
            total += np.where(column.is_quantity(others[:, j]), apart, differs)
        else:
            total += differs
    return total / len(columns)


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
        mass = np.bincount(position, sample.weights)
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
