"""Which rows are alike, by Gower’s distance."""

import numpy as np

from auditkit.arrays import Floats, Ints, same
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.statistics import quantiles


def widths_of(sample: Sample) -> Floats:
    """For each quantity, the width of its middle 90%, which outliers do not stretch. Zero for categories."""
    widths = np.zeros(len(sample.table.columns))
    for j, column in enumerate(sample.table.columns):
        values = sample.table.values[:, j]
        if (known := column.is_quantity(values) & (sample.weights > 0)).any():
            widths[j] = np.ptp(quantiles(values[known], sample.weights[known], [0.05, 0.95])) or np.ptp(values[known])
    return widths


def gower(row: Floats, others: Table, widths: Floats) -> Floats:
    """From 0 to 1: quantities differ by their share of the width, and all else by 0 or 1."""
    measured = others.quantities() & others.holding(row[None]).quantities() & (widths > 0)
    with np.errstate(all="ignore"):
        apart = np.where(measured, np.abs(others.values - row) / widths, ~same(others.values, row))
    return np.asarray(np.minimum(apart, 1).mean(axis=1))


def nearest(row: Floats, sample: Sample, widths: Floats, count: int) -> Ints:
    return np.argsort(gower(row, sample.table, widths), kind="stable")[:count]
