"""Tables to bins, in parts small enough to bound the memory."""

from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats, Ints, slices
from auditkit.data.table import Table
from auditkit.errors import InputError
from auditkit.models.model import Core, ModelError
from auditkit.models.trees.binning import Cuts
from auditkit.models.trees.ensemble import Unreadable
from auditkit.trees.forest import Bins, in_blocks
from auditkit.trees.lanes import LANES
from auditkit.trees.runtime import aligned, run_all

PASS_CELLS = 2**25
"""Longer tables are binned and explained a part at a time."""


@dataclass(frozen=True, eq=False)
class Binner:
    core: Core
    width: int
    """How many columns the estimator takes."""
    cuts: list[Cuts]
    source: Ints
    """The raw feature behind each of `cuts`."""

    def rows_at_once(self, table: Table) -> int:
        return max(PASS_CELLS // (8 * max(len(table.columns), self.width) * LANES), 1) * LANES

    def passes(self, table: Table) -> list[slice]:
        return slices(len(table), PASS_CELLS // max(len(self.cuts), len(table.columns), 32))

    def matrix(self, table: Table) -> Floats:
        try:
            matrix = np.asarray(self.core.matrix(table), dtype=np.float64)
        except InputError:
            raise
        except Exception as error:
            raise ModelError(f"The model raised {type(error).__name__}.") from error
        if matrix.shape != (len(table), self.width):
            raise Unreadable("its columns could not be traced to the features")
        return matrix

    def bins(self, table: Table) -> Bins:
        bins = aligned(-(-len(table) // LANES), len(self.cuts), LANES, dtype=np.int32)

        def fill(job: tuple[int, Floats]) -> None:
            start, matrix = job
            by_column = np.empty((len(self.cuts), len(matrix)), dtype=np.int32)
            for j, cuts in enumerate(self.cuts):
                by_column[j] = cuts.bins(matrix[:, cuts.column])
            bins[start // LANES :][: -(-len(matrix) // LANES)] = in_blocks(by_column)

        # The user's Pipeline runs on this thread alone.
        step = min(self.rows_at_once(table), 2**14)
        run_all(fill, ((rows.start, self.matrix(table.take(rows))) for rows in slices(len(table), step)))
        return bins
