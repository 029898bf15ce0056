"""Shapley values of any model against a background: exact for trees and for few players, and sampled otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from auditkit.arrays import Bools, Floats
from auditkit.data.table import Table
from auditkit.models.model import BATCH_CELLS, Model
from auditkit.results.shap import Method
from auditkit.statistics import mean

MOST_ENUMERATED = 10

Groups = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Attribution:
    values: Floats
    """Rows by players. Each row adds up to its output less the baseline."""
    baseline: float
    scale: str
    method: Method


def coalition_count(players: int, samples: int | None = None) -> int:
    """How many coalitions are scored for each row and each background row."""
    every: int = 2**players - 2
    return every if players <= MOST_ENUMERATED else min(every, max(samples or 512, 4 * players))


def shapley_values(
    model: Model,
    table: Table,
    background: Table | None,
    weights: Floats | None,
    rng: np.random.Generator,
    groups: Groups | None = None,
    samples: int | None = None,
) -> Attribution:
    """Without a background, trees use their own training counts and other models use `table`."""
    if model.trees is not None:
        values, baseline = model.trees.shap(table, background, weights, groups)
        method: Method = "path_dependent_tree" if background is None else "interventional_tree"
        return Attribution(values, baseline, model.trees.scale, method)

    background = table if background is None else background
    weights = np.ones(len(background)) if weights is None else weights
    groups = groups or [[j] for j in range(len(table.columns))]
    players = len(groups)
    coalitions, kernel = _coalitions(players, coalition_count(players, samples), rng)
    masks = np.zeros((len(coalitions), len(table.columns)), dtype=bool)
    for player, group in enumerate(groups):
        masks[:, list(group)] = coalitions[:, [player]]
    baseline = mean(model.predict(background), weights)
    gains = _payoffs(model, table, background, weights / weights.sum(), masks) - baseline
    values = _solve(coalitions, kernel, gains, model.predict(table) - baseline)
    method = "enumeration" if len(coalitions) == 2**players - 2 else "kernel"
    return Attribution(values, baseline, model.scale, method)


def _coalitions(players: int, count: int, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """Coalitions and their weights under the Shapley kernel.

    The smallest and largest weigh most, so they are listed in full while `count` allows. The rest are drawn in
    complementary pairs, which cancels the error from pairwise interactions.
    """
    mass = {size: 1 / (size * (players - size)) for size in range(1, players)}
    every = count == 2**players - 2
    members: list[Sequence[int]] = []
    weights: list[float] = []
    for size in range(1, players // 2 + 1):
        sizes = sorted({size, players - size})
        needed = comb(players, size) * len(sizes)
        if not every and needed > (count - len(members)) / 2:
            break
        for listed in sizes:
            members += combinations(range(players), listed)
            weights += [mass.pop(listed) / comb(players, size)] * comb(players, size)
    coalitions = np.zeros((len(members), players), dtype=bool)
    for row, coalition in zip(coalitions, members, strict=True):
        row[list(coalition)] = True
    if not mass:
        return coalitions, np.array(weights)
    pairs, left = (count - len(members)) // 2, sum(mass.values())
    drawn_sizes = rng.choice(list(mass), pairs, p=np.array(list(mass.values())) / left)
    drawn = rng.permuted(np.arange(players) < drawn_sizes[:, None], axis=1)
    return np.vstack([coalitions, drawn, ~drawn]), np.array(weights + [left / (2 * pairs)] * (2 * pairs))


def _payoffs(model: Model, table: Table, background: Table, shares: Floats, masks: Bools) -> Floats:
    """Rows by coalitions: the mean output with the masked columns from the row and the rest from the background."""
    payoffs = np.empty(len(table) * len(masks))
    step = max(1, BATCH_CELLS // background.values.size)
    for start in range(0, len(payoffs), step):
        row, mask = np.divmod(np.arange(start, min(start + step, len(payoffs))), len(masks))
        mixed = np.where(masks[mask, None, :], table.values[row, None, :], background.values)
        scores = model.predict(table.holding(mixed.reshape(-1, masks.shape[1])))
        payoffs[start : start + step] = scores.reshape(len(row), -1) @ shares
    return payoffs.reshape(len(table), len(masks))


def _solve(coalitions: Bools, kernel: Floats, gains: Floats, totals: Floats) -> Floats:
    """Weighted least squares, with each row's values held to add up to its total. Exact given every coalition."""
    players = coalitions.shape[1]
    weighted = coalitions.T * kernel
    system = np.block([[weighted @ coalitions, np.ones((players, 1))], [np.ones(players), 0]])
    values: Floats = np.linalg.solve(system, np.vstack([weighted @ gains.T, totals]))[:players].T
    return values
