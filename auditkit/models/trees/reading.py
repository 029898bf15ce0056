"""A model's trees in terms of the user's raw features: tables in, kernel calls, answers out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.data.table import Table
from auditkit.models.model import Answer, Core, ModelError, Question
from auditkit.models.trees.binning import Cuts, bin_splits
from auditkit.models.trees.ensemble import LOGISTIC, SOFTMAX, Ensemble, Link, linked
from auditkit.trees.forest import Bins, Forest, in_blocks, plant
from auditkit.trees.lanes import LANES
from auditkit.trees.paths import Game, game_of
from auditkit.trees.predict import predict, predict_changed, sweep
from auditkit.trees.quadrature import interaction_values
from auditkit.trees.runtime import aligned, in_parallel, run_all, spans
from auditkit.trees.shapley import shapley_values

PASS_CELLS = 2**25
"""Longer tables are binned and explained a part at a time, which bounds the memory."""
BLOCK_CELLS = 2**17
"""About how many numbers one thread works on at a time."""
MOST_SWEPT = 1024
"""Beyond this many distinct candidates, a row that tries only a few of them is better scored directly."""


@dataclass(frozen=True, eq=False)
class _Asked:
    """A question in the kernels' terms."""

    index: int
    question: Question
    columns: Ints
    distinct: Ints
    """The bins of the candidates, a row for each that the trees can tell apart."""
    place: Ints
    """Each candidate's row in `distinct`."""
    swept: Bins | None


@dataclass(frozen=True, eq=False)
class Reading:
    matrix: Callable[[Table], Floats]
    cuts: list[Cuts]
    source: Ints
    """The raw feature behind each of `cuts`."""
    forests: list[Forest]
    """The audited output's trees, and then any other classes' that the link needs."""
    bases: Floats
    divisor: float
    link: Link
    games: dict[tuple[int, bytes], Game] = field(default_factory=dict)

    @property
    def scale(self) -> str:
        return self.link.scale

    def margin(self, table: Table) -> Floats:
        return self.margins(table, 1)[0]

    def margins(self, table: Table, count: int | None = None) -> list[Floats]:
        margins = np.empty((len(self.forests[:count]), len(table)))
        for rows in self._passes(table):
            margins[:, rows] = self._sums(self._bins(table.take(rows)), count)[:, : rows.stop - rows.start]
        return list(margins / self.divisor)

    def shap(
        self,
        table: Table,
        background: Table | None,
        weights: Floats | None = None,
        groups: Sequence[Sequence[int]] | None = None,
    ) -> tuple[Floats, float]:
        game = self._game(len(table.columns), groups)
        baseline = game.expected + self.bases[0]
        if background is not None:
            shares = np.ones(len(background)) if weights is None else np.asarray(weights, dtype=np.float64)
            if shares.shape != (len(background),) or not shares.sum() > 0:
                raise ValueError("The background needs some rows, and one weight for each.")
            shares = shares / shares.sum()
        values = np.zeros((len(table), game.players))
        for rows in self._passes(table):
            bins, count = self._bins(table.take(rows)), rows.stop - rows.start
            if background is None:
                values[rows] = shapley_values(game, bins, count, None, np.empty(0))
                continue
            baseline = 0.0
            for part in self._passes(background):
                # Explaining a population against itself is the usual case, and half the work is then shared.
                same = part == rows and np.array_equal(table.values[rows], background.values[part], equal_nan=True)
                others = bins if same else self._bins(background.take(part))
                values[rows] += shapley_values(game, bins, count, others, shares[part])
                baseline += (self._sums(others, 1)[0, : len(shares[part])] * shares[part]).sum()
        values /= self.divisor
        return values, float(baseline / self.divisor)

    def interactions(self, table: Table) -> Iterator[tuple[slice, Floats]]:
        game = self._game(len(table.columns), None)
        step = min(max(BLOCK_CELLS // (game.players**2 * LANES), 1), 8)

        def work(job: tuple[slice, Bins]) -> tuple[slice, Floats]:
            rows, bins = job
            values = interaction_values(game, bins, rows.stop - rows.start)
            values /= self.divisor
            return rows, values

        for part in self._passes(table):
            bins = self._bins(table.take(part))
            jobs = ((_rows(part, blocks), bins[blocks]) for blocks in spans(len(bins), step))
            # Each block of a very wide table is so large that only one is kept in hand.
            yield from in_parallel(work, jobs) if game.players <= 256 else map(work, jobs)

    def what_if(self, table: Table, questions: Sequence[Question]) -> Iterator[Answer]:
        for part in self._passes(table):
            bins = self._bins(table.take(part))
            sums = self._sums(bins)
            jobs = (
                (asked, _rows(part, blocks), bins[blocks], sums[:, blocks.start * LANES : blocks.stop * LANES])
                for asked in self._ask(table, questions)
                for blocks in spans(len(bins), self._blocks_at_once(asked))
            )
            yield from in_parallel(lambda job: self._answer(*job), jobs)

    def _blocks_at_once(self, asked: _Asked) -> int:
        width = asked.question.width
        cells = width * max(len(self.cuts) // 8, 1) if asked.swept is None else max(width, len(asked.distinct) // 4)
        return min(max(BLOCK_CELLS // (max(cells, 1) * LANES), 1), 32)

    def _answer(self, asked: _Asked, rows: slice, bins: Bins, sums: Floats) -> Answer:
        count, picks, width = rows.stop - rows.start, asked.question.picks, asked.question.width
        tries = np.broadcast_to(asked.place, (count, width)) if picks is None else asked.place.take(picks[rows])
        margins = []
        for forest, base, own in zip(self.forests, self.bases, sums, strict=True):
            if asked.swept is None:
                margins.append(predict_changed(forest, bins, asked.columns, asked.distinct, np.array(tries, order="C")))
                margins[-1] += base
            else:
                margins.append(sweep(forest, bins, asked.columns, asked.swept, len(asked.distinct)))
                margins[-1] += own
            margins[-1] /= self.divisor
        if asked.swept is None:
            return Answer(asked.index, rows, self.link.apply(margins))
        if picks is None:
            return Answer(asked.index, rows, self.link.apply(margins)[asked.place, :count].T)
        cells = tries * sums.shape[1] + np.arange(count)[:, None]
        if len(asked.distinct) < width:
            return Answer(asked.index, rows, self.link.apply(margins).take(cells))
        return Answer(asked.index, rows, self.link.apply([margin.take(cells) for margin in margins]))

    def _ask(self, table: Table, questions: Sequence[Question]) -> Iterator[_Asked]:
        """Candidates pass through any Pipeline inside real rows, with those of different features side by side."""
        for sheet in _side_by_side(questions):
            columns = {i: np.flatnonzero(np.isin(self.source, questions[i].features)) for i in sheet}
            length = max(len(questions[i].values) for i in sheet)
            bins = np.empty((length, len(self.cuts)), dtype=np.int32, order="F")
            for part in spans(length, self._rows_at_once(table)):
                values = np.empty((part.stop - part.start, len(table.columns)), order="F")
                values[:] = table.values[0]
                for i in sheet:
                    given = questions[i].values[part]
                    values[: len(given), questions[i].features] = given
                matrix = self._matrix(table.holding(values))
                for j in np.concatenate(list(columns.values())):
                    bins[part, j] = self.cuts[j].bins(matrix[:, self.cuts[j].column])
            for i in sheet:
                question = questions[i]
                distinct, place = _distinct(bins[: len(question.values), columns[i]])
                swept = None
                # A sweep walks the trees once for all candidates, which pays unless most splits ask about them.
                few = len(question.features) <= 2 or 2 * len(columns[i]) <= len(self.cuts)
                if len(distinct) <= 1 or (few and len(distinct) <= min(MOST_SWEPT, 32 * question.width)):
                    full = np.zeros((len(self.cuts), len(distinct)), dtype=np.int32)
                    full[columns[i]] = distinct.T
                    swept = in_blocks(full)
                yield _Asked(i, question, columns[i], distinct, place, swept)

    def _rows_at_once(self, table: Table) -> int:
        width = max(len(table.columns), self.cuts[-1].column if self.cuts else 0)
        return max(PASS_CELLS // (8 * width * LANES), 1) * LANES

    def _passes(self, table: Table) -> list[slice]:
        return spans(len(table), PASS_CELLS // max(len(self.cuts), len(table.columns), 32))

    def _matrix(self, table: Table) -> Floats:
        try:
            return np.asarray(self.matrix(table), dtype=np.float64)
        except Exception as error:
            raise ModelError(f"The model raised {type(error).__name__}.") from error

    def _bins(self, table: Table) -> Bins:
        bins = aligned(-(-len(table) // LANES), len(self.cuts), LANES, dtype=np.int32)

        def fill(job: tuple[int, Floats]) -> None:
            start, matrix = job
            by_column = np.empty((len(self.cuts), len(matrix)), dtype=np.int32)
            for j, cuts in enumerate(self.cuts):
                by_column[j] = cuts.bins(matrix[:, cuts.column])
            bins[start // LANES :][: -(-len(matrix) // LANES)] = in_blocks(by_column)

        # The user's Pipeline runs on this thread alone.
        step = min(self._rows_at_once(table), 2**14)
        run_all(fill, ((rows.start, self._matrix(table.take(rows))) for rows in spans(len(table), step)))
        return bins

    def _sums(self, bins: Bins, count: int | None = None) -> Floats:
        """Outputs by lanes, before the divisor."""
        forests = self.forests[:count]
        sums = np.empty((len(forests), len(bins) * LANES))

        def fill(blocks: slice) -> None:
            for forest, base, into in zip(forests, self.bases, sums, strict=False):
                into[blocks.start * LANES : blocks.stop * LANES] = predict(forest, bins[blocks]) + base

        run_all(fill, spans(len(bins), max(len(bins) // 8, 16)))
        return sums

    def _game(self, features: int, groups: Sequence[Sequence[int]] | None) -> Game:
        player_of = np.arange(features)
        if groups is not None:
            if sorted(j for group in groups for j in group) != list(range(features)):
                raise ValueError("Each feature must be in exactly one group.")
            for player, group in enumerate(groups):
                player_of[list(group)] = player
        key = (features if groups is None else len(groups), player_of.tobytes())
        if key not in self.games:
            if len(self.games) > 1:
                self.games.popitem()
            self.games[key] = game_of(self.forests[0], player_of[self.source], key[0])
        return self.games[key]


def reading_of(ensemble: Ensemble, core: Core, source: Ints) -> Reading:
    """`source` gives the raw feature behind each of the estimator's columns."""
    e = ensemble
    left, right, roots = linked(e, len(source))
    cuts, splits, sets = bin_splits(e)
    # With one output for two classes, the first class's log-odds are the second's negated.
    sign = -1.0 if e.link is LOGISTIC and len(e.base) == 1 and core.column == 0 else 1.0
    value = np.where(left < 0, e.value, 0.0) * sign
    # On a grid so fine that it barely moves them, values add up exactly. Equal rows then tie by every route.
    bound = np.maximum.reduceat(np.abs(value), roots).sum() + np.abs(e.base).max()
    grid = np.spacing(4 * bound)
    value, base = np.rint(value / grid) * grid, np.rint(e.base * sign / grid) * grid
    forest = plant(left, right, roots, splits, sets, value, np.array(e.cover, dtype=np.float64))
    first = (core.column or 0) if len(base) > 1 else 0
    outputs = [first, *(k for k in range(len(base)) if k != first and e.link is SOFTMAX)]
    forests = [forest if e.output is None else replace(forest, roots=forest.roots[e.output == k]) for k in outputs]
    return Reading(core.matrix, cuts, source[[c.column for c in cuts]], forests, base[outputs], e.divisor, e.link)


def _rows(part: slice, blocks: slice) -> slice:
    return slice(part.start + blocks.start * LANES, min(part.start + blocks.stop * LANES, part.stop))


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
