"""Shapley values of any model from its predictions: every coalition for few players, and KernelSHAP beyond."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from auditkit.arrays import Bools, Floats, Ints, slices
from auditkit.data.table import Table
from auditkit.models.model import BATCH_CELLS, Model

MOST_ENUMERATED = 10
SAMPLES = 128
DRAWS = 32
"""The background is split into this many parts, each with coalitions of its own, so that their errors average out."""


@dataclass(frozen=True, eq=False)
class Design:
    members: Bools
    """Coalitions by players. Those that were drawn come last: first one of each pair, and then the complements."""
    weights: Floats
    pairs: int


def coalition_count(players: int, samples: int | None = None) -> int:
    """How many coalitions are scored for each row and each background row."""
    every: int = 2**players - 2
    return every if players <= MOST_ENUMERATED and not samples else min(every, max(samples or SAMPLES, 4 * players))


def by_coalitions(
    model: Model,
    table: Table,
    background: Table,
    shares: Floats,
    player_of: Ints,
    samples: int | None,
    rng: np.random.Generator,
) -> tuple[Floats, float, Floats | None]:
    """The values, the baseline, and the values' standard errors unless they are exact."""
    players = int(player_of.max()) + 1
    count = coalition_count(players, samples)
    exact = count == 2**players - 2
    outputs, base = model.predict(table), model.predict(background)
    values, variances = np.zeros((len(table), players)), np.zeros((len(table), players))
    parts = np.array_split(np.arange(len(background)), 1 if exact else min(DRAWS, len(background)))
    for part, design in zip(parts, _designs(players, count, rng), strict=False):
        others, inverse = background.take(part), _inverse(design)
        step = max(1, BATCH_CELLS // max(count, 1))
        for rows in slices(len(table), step):
            payoffs = _payoffs(model, table.take(rows), others, shares[part], design.members[:, player_of])
            gains = payoffs - base[part] @ shares[part]
            totals = outputs[rows] * shares[part].sum() - base[part] @ shares[part]
            solved = np.column_stack([(gains * design.weights) @ design.members, totals]) @ inverse[:, :players]
            values[rows] += solved
            variances[rows] += _variances(design, inverse[:players, :players], gains - solved @ design.members.T)
    return values, float(base @ shares), None if exact else np.sqrt(variances)


def _designs(players: int, count: int, rng: np.random.Generator) -> Iterator[Design]:
    """Coalitions under the Shapley kernel.

    The smallest and largest weigh most, so they are listed in full while `count` allows. The rest are drawn in
    complementary pairs, which cancels the error from pairwise interactions.
    """
    mass = {size: 1 / (size * (players - size)) for size in range(1, players)}
    listed: list[Sequence[int]] = []
    weights: list[float] = []
    for size in range(1, players // 2 + 1):
        sizes = sorted({size, players - size})
        if count < 2**players - 2 and comb(players, size) * len(sizes) > (count - len(listed)) / 2:
            break
        for each in sizes:
            listed += combinations(range(players), each)
            weights += [mass.pop(each) / comb(players, size)] * comb(players, size)
    members = np.zeros((len(listed), players), dtype=bool)
    for row, coalition in zip(members, listed, strict=True):
        row[list(coalition)] = True
    if not mass:
        yield Design(members, np.array(weights), 0)
        return
    pairs, left = (count - len(listed)) // 2, sum(mass.values())
    kernel = np.array(weights + [left / (2 * pairs)] * (2 * pairs))
    for drawn_sizes in rng.choice(list(mass), (DRAWS, pairs), p=np.array(list(mass.values())) / left):
        drawn = rng.permuted(np.arange(players) < drawn_sizes[:, None], axis=1)
        yield Design(np.vstack([members, drawn, ~drawn]), kernel, pairs)


def _inverse(design: Design) -> Floats:
    """Of the weighted least-squares system in which each row's values are held to add up to its total."""
    system = np.ones((design.members.shape[1] + 1,) * 2)
    system[:-1, :-1], system[-1, -1] = (design.members.T * design.weights) @ design.members, 0
    return np.asarray(np.linalg.inv(system), dtype=np.float64)


def _variances(design: Design, inverse: Floats, residuals: Floats) -> Floats:
    """The jackknife over the drawn pairs: the sum of the squared changes that leaving out each would make."""
    drawn = slice(len(design.members) - 2 * design.pairs, len(design.members) - design.pairs)
    influence = design.members[drawn] @ inverse * design.weights[drawn, None]
    leverage = 2 * (influence * design.members[drawn]).sum(axis=1)
    left_out = (residuals[:, drawn] - residuals[:, drawn.stop :]) / (1 - leverage)
    variances: Floats = left_out**2 @ influence**2
    return variances


def _payoffs(model: Model, table: Table, background: Table, shares: Floats, masks: Bools) -> Floats:
    """Rows by coalitions: the weighted output with the masked columns from the row and the rest from the background."""
    payoffs = np.empty((len(table), len(masks)))
    fit = max(1, BATCH_CELLS // background.values.size)
    step = max(1, fit // max(len(masks), 1))
    for rows in slices(len(table), step):
        for some in slices(len(masks), fit):
            # Built a column at a time, which is how frames hold them.
            own, others = table.values[rows].T[:, :, None, None], background.values.T[:, None, None, :]
            mixed = np.empty((masks.shape[1], own.shape[1], len(masks[some]), len(background)))
            mixed[:] = others
            np.copyto(mixed, own, where=masks[some].T[:, None, :, None])
            scores = model.predict(table.holding(mixed.reshape(len(mixed), -1).T))
            payoffs[rows, some] = scores.reshape(mixed.shape[1:]) @ shares
    return payoffs
