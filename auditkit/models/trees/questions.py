"""What-if questions in the kernels' terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Ints, slices
from auditkit.data.table import Table
from auditkit.models.model import Question
from auditkit.models.trees.rows import PASS_CELLS, Binner
from auditkit.trees.forest import Bins, in_blocks

MOST_SWEPT = 1024
"""Beyond this many distinct candidates, a row that tries only a few of them is better scored directly."""


@dataclass(frozen=True, eq=False)
class Asked:
    index: int
    question: Question
    columns: Ints
    distinct: Ints
    """The bins of the candidates, a row for each that the trees can tell apart."""
    place: Ints
    """Each candidate's row in `distinct`."""
    swept: Bins | None
    """The same candidates laid out for a sweep, if one pays."""


def ask(binner: Binner, table: Table, questions: Sequence[Question], trees: int) -> Iterator[Asked]:
    """Candidates pass through any Pipeline inside real rows, with those of different features side by side."""
    for sheet in _side_by_side(questions):
        columns = {i: np.flatnonzero(np.isin(binner.source, questions[i].features)) for i in sheet}
        length = max(len(questions[i].values) for i in sheet)
        bins = np.empty((length, len(binner.cuts)), dtype=np.int32, order="F")
        for part in slices(length, binner.rows_at_once(table)):
            values = np.empty((part.stop - part.start, len(table.columns)), order="F")
            values[:] = table.values[0]
            for i in sheet:
                given = questions[i].values[part]
                values[: len(given), questions[i].features] = given
            matrix = binner.matrix(table.holding(values))
            for j in np.concatenate(list(columns.values())):
                bins[part, j] = binner.cuts[j].bins(matrix[:, binner.cuts[j].column])
        for i in sheet:
            question = questions[i]
            distinct, place = _distinct(bins[: len(question.values), columns[i]])
            swept = None
            # A sweep walks the trees once for all candidates, which pays unless most splits ask about them.
            few = len(question.features) <= 2 or 2 * len(columns[i]) <= len(binner.cuts)
            if len(distinct) <= 1 or (few and len(distinct) <= min(MOST_SWEPT, max(32, 8 * trees) * question.width)):
                full = np.zeros((len(binner.cuts), len(distinct)), dtype=np.int32)
                full[columns[i]] = distinct.T
                swept = in_blocks(full)
            yield Asked(i, question, columns[i], distinct, place, swept)


def _side_by_side(questions: Sequence[Question]) -> Iterator[list[int]]:
    """Runs of questions that share no feature, and whose candidates fit in memory together."""
    sheet: list[int] = []
    taken: set[int] = set()
    for index, question in enumerate(questions):
        if sheet and (taken & set(question.features) or len(taken) * len(question.values) > 2 * PASS_CELLS):
            yield sheet
            sheet, taken = [], set()
        sheet.append(index)
        taken.update(question.features)
    if sheet:
        yield sheet


def _distinct(bins: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in sorted order, and the place of each row among them."""
    place, count = np.zeros(len(bins), dtype=np.int64), min(len(bins), 1)
    for column in bins.T:
        keys = place * (int(column.max(initial=0)) + 1) + column
        if keys.max(initial=0) < 8 * len(keys):
            place = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        else:
            place = np.unique(keys, return_inverse=True)[1]
        count = int(place.max(initial=-1)) + 1
    distinct = np.empty((count, bins.shape[1]), dtype=np.int32)
    distinct[place] = bins
    return distinct, place
