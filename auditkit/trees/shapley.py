"""Shapley values for every row, with each tree sent to whichever exact method costs least."""

import numpy as np

from auditkit.arrays import Bools, Floats, Ints
from auditkit.trees.forest import Bins
from auditkit.trees.lanes import LANES, OCTET
from auditkit.trees.pairs import add_pair_values
from auditkit.trees.paths import Game
from auditkit.trees.quadrature import path_values
from auditkit.trees.runtime import aligned, run_all, spans
from auditkit.trees.tables import CODE_BITS, add_table_values


def worth_tabulating(most: Ints, leaves: Floats, rows: int, others: int) -> Bools:
    """For each tree, from the most players on a path. A poor guess costs time and nothing else."""
    if not others:
        return (most <= 12) & (rows >= 32 << np.minimum(most, 12))
    # Rough nanoseconds, fitted to timings.
    by_tables, by_pairs = leaves * (400 + 2 * (rows + others)), 15 * rows * others**0.85 * leaves**0.55
    return np.asarray((most < CODE_BITS) & (by_tables < by_pairs))


def shapley_values(game: Game, bins: Bins, rows: int, background: Bins | None, weights: Floats) -> Floats:
    """Rows by players. Path-dependent without a background; with one, `weights` has a number for each of its rows."""
    roots = game.forest.roots
    roots = roots[game.edges["most"][roots] > 0]
    most, leaves = game.edges["most"][roots], (game.forest.nodes["end"][roots] - roots + 1) / 2
    tabled = worth_tabulating(most, leaves, rows, len(weights))
    out = aligned(rows, -(-game.players // OCTET) * OCTET)
    if tabled.any():
        add_table_values(game, roots[tabled], bins, background, weights, out)
    rest, lanes = roots[~tabled], np.pad(weights, (0, -len(weights) % LANES))

    def walk(blocks: slice) -> None:
        part = out[blocks.start * LANES : blocks.stop * LANES]
        if background is None:
            part[:, : game.players] += path_values(game, rest, bins[blocks])[: len(part)]
        else:
            add_pair_values(game, rest, bins[blocks], background, lanes, part)

    if len(rest):
        run_all(walk, spans(len(bins), min(len(bins) // 8 + 1, 16)))
    return out[:, : game.players]
