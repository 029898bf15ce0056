"""Saabas values: each split on a row's path credits its player with the change in the mean of the leaves below."""

import numpy as np

from auditkit.arrays import Floats, Ints, slices
from auditkit.trees.forest import Bins, Nodes, goes_left
from auditkit.trees.lanes import LANES, load, store, where
from auditkit.trees.paths import Game
from auditkit.trees.runtime import aligned, kernel, run_all


def saabas_values(game: Game, bins: Bins) -> Floats:
    """Lanes by players."""
    forest, sums = game.forest, aligned(len(bins), game.players, LANES)

    def credit(blocks: slice) -> None:
        means, reaching = np.empty(len(forest.nodes)), np.empty(len(forest.nodes), dtype=np.int64)
        _credit(forest.nodes, forest.sets, game.edges, forest.roots, bins[blocks], means, reaching, sums[blocks])

    run_all(credit, slices(len(bins), 32))
    return sums.transpose(0, 2, 1).reshape(-1, game.players)


@kernel
def _credit(
    nodes: Nodes, sets: Ints, edges: Nodes, roots: Ints, bins: Bins, means: Floats, reaching: Ints, sums: Floats
) -> None:
    for tree in range(len(roots)):
        root = roots[tree]
        for at in range(nodes[root].end - 1, root - 1, -1):
            means[at] = nodes[at].value
            if nodes[at].column >= 0:
                right = nodes[at].right
                means[at] = nodes[at + 1].share * means[at + 1] + nodes[right].share * means[right]
        for block in range(len(bins)):
            at, reaching[root] = root, -1
            while at < nodes[root].end:
                node, rows = nodes[at], reaching[at]
                if rows and node.column >= 0:
                    left = rows & goes_left(node, sets, bins, block)
                    reaching[at + 1], reaching[node.right] = left, rows ^ left
                    changes = where(left, means[at + 1] - means[at], where(rows, means[node.right] - means[at], 0.0))
                    place = (block * sums.shape[1] + edges[at + 1].player) * LANES
                    store(sums, place, load(sums, place) + changes)
                at = at + 1 if rows else node.end
