"""The population stability index, with its interval."""

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.checks.performance.metrics import Stat
from auditkit.data.table import Column
from auditkit.explainers.binning import bin_column
from auditkit.explainers.settings import FeatureOptions
from auditkit.statistics import effective_rows

PSEUDO_COUNT = 0.5


def psi(before: Floats, after: Floats, n: float, m: float) -> Stat:
    """From each bin's weight and the two sample sizes. Scaled by them, PSI is nearly a non-central chi-square."""
    from scipy.special import chndtr, chndtrinc, ndtr

    used = before + after > 0
    p, q = ((mass[used] / mass.sum() * size + PSEUDO_COUNT) for mass, size in ((before, n), (after, m)))
    p, q = p / p.sum(), q / q.sum()
    value, scale, freedom = float((p - q) @ np.log(p / q)), 1 / n + 1 / m, max(1, len(p) - 1)

    def end(z: float) -> float:
        statistic, share = value / scale, ndtr(-z)
        if statistic > 10_000:
            return float((np.sqrt(statistic - freedom) + z) ** 2 * scale)
        return 0.0 if chndtr(statistic, freedom, 0) <= share else float(chndtrinc(statistic, freedom, share) * scale)

    return Stat(value, float(2 * np.sqrt(value * scale)), end)


def psi_by_side(column: Column, values: Floats, weights: Floats, sides: Ints) -> list[Stat]:
    """The PSI of sides 1, 2 and so on against side 0, on whose rows alone the bins are fixed."""
    sizes = [effective_rows(weights[sides == side]) for side in range(sides.max() + 1)]
    bins = bin_column(column, values, weights * (sides == 0), FeatureOptions(), 10 if min(sizes) >= 1000 else 5)
    quantity, count = column.is_quantity(values), len(bins)
    codes = np.where(bins.codes >= 0, bins.codes, count + np.isnan(values))
    codes[~np.isnan(values) & ~quantity & ~np.isin(values, values[sides == 0])] = count + 2
    if bins.ranges == 1:  # One range would hide any move.
        usual = np.median(values[quantity & (sides == 0)])
        codes[quantity & (values != usual)] = count + 3
    mass = np.bincount(sides * (count + 4) + codes, weights, len(sizes) * (count + 4)).reshape(len(sizes), -1)
    return [psi(mass[0], mass[side], sizes[0], sizes[side]) for side in range(1, len(sizes))]
