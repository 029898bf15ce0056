"""Made-up rows around a real one, which vary together as the data does."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Bools, Floats, Ints, same, slices
from auditkit.data.sample import Sample
from auditkit.data.table import Column, Table
from auditkit.explainers.least_squares import Moments
from auditkit.explainers.similarity import widths_of
from auditkit.models.model import Model

MOMENT_CELLS = 2**20
"""Rows are fitted together until their covariances fill this many cells."""
CELLS_AT_ONCE = 2**17
"""Enough to hide a model's overhead, and few enough to stay in a cache."""


@dataclass(frozen=True, eq=False)
class Moves:
    """One set of changes serves every row, so a row's neighbours do not depend on which others are explained."""

    steps: Floats
    """Features by neighbours."""
    borrowing: Ints
    """The neighbours that take from a real row all that cannot move by a step, such as categories."""
    borrowed: Floats
    stepping: Bools
    """The quantities that have more than two values."""
    coded: Bools
    """The features that have special codes, on which no step may land."""
    lowest: Floats
    highest: Floats
    widths: Floats


def draw_moves(data: Sample, count: int, width: float, rng: np.random.Generator) -> Moves:
    """A step is a share of the difference between two real rows, so features that move together do so here too."""
    values, widths = data.table.values.T, widths_of(data)
    known = np.where(data.table.quantities().T, values, np.nan)
    lowest, highest = (pick.reduce(known, axis=1, keepdims=True) for pick in (np.fmin, np.fmax))
    shares = data.weights / data.weights.sum() if np.ptp(data.weights) else None
    first, second = rng.choice(len(data), (2, count), p=shares)
    steps = known.take(first, axis=1)
    steps -= known.take(second, axis=1)
    steps *= width / np.sqrt(2)
    steps[np.isnan(steps)] = 0
    steps.clip(-widths[:, None], widths[:, None], out=steps)
    # Whole numbers are rounded at random, or a small count would hardly ever move.
    chance = rng.random(count)
    for j in np.flatnonzero(~(np.abs(known - np.rint(known)) > 0).any(axis=1)):
        np.floor(steps[j] + chance, out=steps[j])
    borrowing = np.flatnonzero(rng.random(count) < width / (1 + width))
    stepping = np.asarray(((known > lowest) & (known < highest)).any(axis=1))
    borrowed, coded = values.take(first[borrowing], axis=1), np.array([bool(c.special) for c in data.table.columns])
    return Moves(steps, borrowing, borrowed, stepping, coded, lowest, highest, np.where(widths > 0, widths, 1))


def moments_around(model: Model, table: Table, moves: Moves, *parts: slice) -> Iterator[list[Moments]]:
    """For a block of rows at a time, those of each part of their neighbours, weighted by nearness.

    Each feature is taken as its change from the row, or as -1 where the row's own category is lost. The score is last.
    """
    size = len(table.columns) + 2
    for rows in slices(len(table), 1 + MOMENT_CELLS // size**2):
        count = rows.stop - rows.start
        products, levels = np.empty((len(parts), count, size, size)), np.zeros((count, size - 1))
        for i, sheet in enumerate(_sheets(model, table.take(rows), moves)):
            # Without its level a score has small squares, and a flat one is exactly flat.
            levels[i, -1] = sheet[-2, 0]
            sheet[-2] -= levels[i, -1]
            sheet[:-1] *= sheet[-1]
            for k, part in enumerate(parts):
                np.matmul(sheet[:, part], sheet[:, part].T, out=products[k, i])
        products /= products[..., -1:, -1:].copy()
        means = products[..., -1, :-1]
        yield list(map(Moments, means + levels, products[..., :-1, :-1] - means[..., None] * means[..., None, :]))


def _sheets(model: Model, table: Table, moves: Moves) -> Iterator[Floats]:
    """For each row: its neighbours' changes, their scores, and the roots of their weights. The memory is used again."""
    features, count = moves.steps.shape
    step = min(len(table), max(1, CELLS_AT_ONCE // moves.steps.size))
    room, sheets = np.empty((features, step, count)), np.empty((step, features + 2, count))
    quantity = table.quantities()
    for rows in slices(len(table), step):
        made, used = room[:, : rows.stop - rows.start], sheets[: rows.stop - rows.start]
        for at, (row, known) in enumerate(zip(table.values[rows], quantity[rows], strict=True)):
            used[at, -1] = _move(row[:, None], known, table.columns, moves, made[:, at], used[at, :-2])
        # The weights are a bell curve of the distance, in units of the mean distance.
        means = used[:, -1].mean(axis=1, keepdims=True)
        np.exp(used[:, -1] ** 2 * (-0.25 / np.where(means > 0, means, 1) ** 2), out=used[:, -1])
        used[:, -2] = model.rescore(table.holding(made.reshape(features, -1).T)).reshape(-1, count)
        yield from used


def _move(
    row: Floats, quantity: Bools, columns: tuple[Column, ...], moves: Moves, made: Floats, changes: Floats
) -> Floats:
    """Fill in a row's neighbours and their changes, and give their distances."""
    moves.steps.clip(np.fmin(moves.lowest - row, 0), np.fmax(moves.highest - row, 0), out=changes)
    steps, exact = quantity & moves.stepping, {}
    for j in (~steps | moves.coded).nonzero()[0]:
        values = row[j] + changes[j] if steps[j] else np.full(changes.shape[1], row[j])
        if not steps[j]:
            values[moves.borrowing] = moves.borrowed[j]
        exact[j] = np.where(columns[j].is_quantity(values), values, row[j]) if quantity[j] else values
        changes[j] = exact[j] - row[j] if quantity[j] else same(values, row[j]) - 1.0
    # Gower's distance, which needs no cap here since no step is longer than its feature's width.
    distances: Floats = 1 / np.where(quantity, moves.widths, 1) @ np.abs(changes, out=made)
    np.add(row, changes, out=made)
    for j, values in exact.items():
        made[j] = values
    return distances
