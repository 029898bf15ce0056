"""Values and splits as small whole numbers, so that every library's rules are settled before a kernel runs.

Bin 0 is missing. A number's bin is 1 plus the count of the column's thresholds below it. A category's is 2 plus its
position among the codes that any split lists, or 1 for all other codes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from auditkit.arrays import Floats, Ints
from auditkit.models.trees.ensemble import Ensemble, Unreadable
from auditkit.trees.forest import count_below


@dataclass(frozen=True, eq=False)
class Cuts:
    """How one of the estimator's columns is binned."""

    column: int
    points: Floats
    """Sorted thresholds, or codes."""
    coded: bool
    as_seen: Callable[[Floats, int], Floats]

    def bins(self, values: Floats) -> Ints:
        seen = np.require(self.as_seen(values, self.column), requirements=["C", "W"])
        bins: Ints = np.zeros(len(seen), dtype=np.int32)
        count_below(self.points, seen, bins)
        if self.coded:
            bins = np.where(np.append(self.points, np.nan)[bins] == seen, bins + 1, 0)
        bins += 1
        bins[np.isnan(seen)] = 0
        return bins


def bin_splits(ensemble: Ensemble) -> tuple[list[Cuts], Ints, NDArray[np.int32]]:
    """Cuts for each column in use, and the splits and sets in the kernels' terms, which count only those columns."""
    e = ensemble
    splits = np.zeros((3, len(e.left)), dtype=np.int64)
    cuts: list[Cuts] = []
    sets, words = [np.zeros(0, dtype=np.int32)], 0
    nodes = np.flatnonzero(e.left >= 0)
    columns = e.column[nodes]
    nodes = nodes[np.argsort(columns.astype(np.min_scalar_type(columns.max(initial=0))), kind="stable")]
    coded = np.zeros(len(e.left), dtype=bool)
    coded[list(e.categories)] = True
    for at in np.split(nodes, np.flatnonzero(np.diff(e.column[nodes])) + 1) if len(nodes) else ():
        if coded[at].all():
            listed = [e.categories[node] for node in at.tolist()]
            points, rank = np.unique(np.concatenate(listed), return_inverse=True)
            span = (len(points) + 33) // 32
            left = np.full((len(at), 32 * span), not e.listed_left)
            left[np.repeat(np.arange(len(at)), [len(codes) for codes in listed]), rank + 2] = e.listed_left
            left[:, 0] = e.missing_left[at]
            sets.append(np.packbits(left, bitorder="little").view("<i4"))
            splits[1, at], splits[2, at] = ~(words + span * np.arange(len(at))), span
            words += span * len(at)
        elif coded[at].any() or np.isnan(e.threshold[at]).any():
            raise Unreadable("it splits one input both as a number and as a category, or at no number")
        else:
            points, rank = np.unique(e.threshold[at], return_inverse=True)
            splits[1, at], splits[2, at] = ~e.missing_left[at], rank + 1 + e.missing_left[at]
        splits[0, at] = len(cuts)
        cuts.append(Cuts(int(e.column[at[0]]), points.astype(np.float64), bool(coded[at[0]]), e.as_seen))
    return cuts, splits, np.concatenate(sets)
