"""A model's trees in terms of the user's raw features: tables in, kernel calls, answers out."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from auditkit.arrays import Floats, Ints, slices
from auditkit.data.table import Table
from auditkit.models.model import Answer, Core, Question
from auditkit.models.trees.binning import bin_splits
from auditkit.models.trees.ensemble import PROBABILITY, SOFTMAX, Ensemble, Link, linked
from auditkit.models.trees.questions import Asked, ask
from auditkit.models.trees.rows import Binner
from auditkit.trees.forest import Bins, Forest, plant
from auditkit.trees.lanes import LANES
from auditkit.trees.paths import Game, game_of
from auditkit.trees.predict import predict, predict_changed, sweep
from auditkit.trees.quadrature import interaction_values
from auditkit.trees.runtime import in_parallel, run_all
from auditkit.trees.saabas import saabas_values
from auditkit.trees.shapley import add_shapley_values, estimated_seconds

BLOCK_CELLS = 2**17
"""About how many numbers one thread works on at a time."""
ORDERED_BY = 10
REMEMBERED_CELLS, REMEMBERED_TABLES = 2**23, 32


@dataclass(frozen=True, eq=False)
class TreeReading:
    binner: Binner
    forests: list[Forest]
    """The audited output's trees, and then any other classes' that the link needs."""
    bases: Floats
    divisor: float
    link: Link
    games: dict[tuple[int, bytes], Game] = field(default_factory=dict)
    remembered: dict[bytes, Floats] = field(default_factory=dict)
    """Recent sums by the digest of their bins, since an audit asks about one table many times."""

    @property
    def scale(self) -> str:
        return self.link.scale

    def margin(self, table: Table) -> Floats:
        return self.margins(table, 1)[0]

    def output(self, table: Table) -> Floats:
        return self.link.apply(self.margins(table))

    def margins(self, table: Table, count: int | None = None) -> list[Floats]:
        margins = np.empty((len(self.forests[:count]), len(table)))
        for rows in self.binner.passes(table):
            margins[:, rows] = self._sums(self.binner.bins(table.take(rows)), count)[:, : rows.stop - rows.start]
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
        for rows in self.binner.passes(table):
            bins = self.binner.bins(table.take(rows))
            if background is None:
                add_shapley_values(game, bins, None, np.empty(0), values[rows])
                continue
            baseline = 0.0
            for part in self.binner.passes(background):
                others = bins if background is table and part == rows else self.binner.bins(background.take(part))
                if part == rows and np.array_equal(others, bins):
                    others = bins  # The usual case, a population against itself, in which half the work is shared.
                add_shapley_values(game, bins, others, shares[part], values[rows])
                baseline += (self._sums(others, 1)[0, : len(shares[part])] * shares[part]).sum()
        values /= self.divisor
        return values, float(baseline / self.divisor)

    def saabas(self, table: Table) -> Floats:
        game, parts = self._game(len(table.columns), None), map(table.take, self.binner.passes(table))
        return np.vstack([saabas_values(game, self.binner.bins(part))[: len(part)] for part in parts]) / self.divisor

    def alike_order(self, table: Table) -> Ints:
        split_on = self.forests[0].nodes["column"]
        uses = np.bincount(self.binner.source[split_on[split_on >= 0]], minlength=len(table.columns))
        columns = table.values[:, np.argsort(uses, kind="stable")[-ORDERED_BY:]].T
        # Above or below the middle on each, and then by the most used one itself.
        return np.lexsort(
            [
                columns[-1],
                *(
                    column > np.quantile(np.nan_to_num(column[:: 1 + len(column) // 1000]), 0.5, method="lower")
                    for column in columns
                ),
            ]
        )

    def shap_seconds(self, table: Table, background_rows: int) -> float:
        """Roughly how long `shap` would take on one core, by a formula and not a clock. No rows means no background."""
        return estimated_seconds(self._game(len(table.columns), None), len(table), background_rows)

    def interactions(self, table: Table) -> Iterator[tuple[slice, Floats]]:
        game = self._game(len(table.columns), None)
        step = min(max(BLOCK_CELLS // (game.players**2 * LANES), 1), 8)

        def work(job: tuple[slice, Bins]) -> tuple[slice, Floats]:
            rows, bins = job
            values = interaction_values(game, bins, rows.stop - rows.start)
            values /= self.divisor
            return rows, values

        for part in self.binner.passes(table):
            bins = self.binner.bins(table.take(part))
            jobs = ((_rows(part, blocks), bins[blocks]) for blocks in slices(len(bins), step))
            # Each block of a very wide table is so large that only one is kept in hand.
            yield from in_parallel(work, jobs) if game.players <= 256 else map(work, jobs)

    def what_if(self, table: Table, questions: Sequence[Question]) -> Iterator[Answer]:
        for part in self.binner.passes(table):
            bins = self.binner.bins(table.take(part))
            sums = self._sums(bins)
            jobs = (
                (asked, _rows(part, blocks), bins[blocks], sums[:, blocks.start * LANES : blocks.stop * LANES])
                for asked in ask(self.binner, table, questions, len(self.forests[0].roots))
                for blocks in slices(len(bins), self._blocks_at_once(asked))
            )
            yield from in_parallel(lambda job: self._answer(*job), jobs)

    def _blocks_at_once(self, asked: Asked) -> int:
        """Few enough to share a short table among threads, unless the model is so small that calls would dominate."""
        width = asked.question.width
        cells = (
            width * max(len(self.binner.cuts) // 8, 1) if asked.swept is None else max(width, len(asked.distinct) // 4)
        )
        return min(max(BLOCK_CELLS // (max(cells, 1) * LANES), 1), 32 if len(self.forests[0].nodes) > 10_000 else 512)

    def _answer(self, asked: Asked, rows: slice, bins: Bins, sums: Floats) -> Answer:
        count, picks = rows.stop - rows.start, asked.question.picks
        tries = asked.place if picks is None else asked.place.take(picks[rows])

        def final(changes: list[Floats], starts: Iterable[Any]) -> Floats:
            for change, start in zip(changes, starts, strict=True):
                change += start
                if self.divisor != 1:
                    change /= self.divisor
            return self.link.apply(changes)

        if asked.swept is None:
            tries = np.tile(tries, (count, 1)) if picks is None else tries
            totals = [predict_changed(forest, bins, asked.columns, asked.distinct, tries) for forest in self.forests]
            return Answer(asked.index, rows, final(totals, self.bases))
        curves = [sweep(forest, bins, asked.columns, asked.swept, len(asked.distinct)) for forest in self.forests]
        if picks is None:
            return Answer(asked.index, rows, final(curves, sums)[tries, :count].T)
        cells = tries * sums.shape[1] + np.arange(count)[:, None]
        # The link is the dear part, so it goes before or after the picking, whichever has fewer numbers.
        if len(asked.distinct) < picks.shape[1]:
            return Answer(asked.index, rows, final(curves, sums).take(cells))
        return Answer(asked.index, rows, final([curve.take(cells) for curve in curves], sums[:, :count, None]))

    def _sums(self, bins: Bins, count: int | None = None) -> Floats:
        """Outputs by lanes, before the divisor."""
        forests = self.forests[:count]
        # A digest takes about as long as walking fifty trees.
        dear = len(forests[0].roots) > 200 and len(forests) == len(self.forests) and bins.size <= REMEMBERED_CELLS
        if (key := hashlib.sha256(bins.data).digest() if dear and bins.size else b"") in self.remembered:
            return self.remembered[key]
        sums = np.empty((len(forests), len(bins) * LANES))

        def fill(blocks: slice) -> None:
            for forest, base, into in zip(forests, self.bases, sums, strict=False):
                into[blocks.start * LANES : blocks.stop * LANES] = predict(forest, bins[blocks]) + base

        run_all(fill, slices(len(bins), max(len(bins) // 8, 16)))
        if key:
            self.remembered[key] = sums
            for old in list(self.remembered)[:-REMEMBERED_TABLES]:
                del self.remembered[old]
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
            self.games[key] = game_of(self.forests[0], player_of[self.binner.source], key[0])
        return self.games[key]


def reading_of(ensemble: Ensemble, core: Core, source: Ints) -> TreeReading:
    """`source` gives the raw feature behind each of the estimator's columns."""
    e = ensemble
    left, right, roots = linked(e, len(source))
    cuts, splits, sets = bin_splits(e)
    # With one output for two classes, the first class's margin is the second's negated.
    sign = -1.0 if e.link is not PROBABILITY and len(e.base) == 1 and core.column == 0 else 1.0
    value = np.where(left < 0, e.value, 0.0) * sign
    # On a grid so fine that it barely moves them, values add up exactly. Equal rows then tie by every route.
    bound = np.maximum.reduceat(np.abs(value), roots).sum() + np.abs(e.base).max()
    grid = np.spacing(4 * bound)
    value, base = np.rint(value / grid) * grid, np.rint(e.base * sign / grid) * grid
    forest = plant(left, right, roots, splits, sets, value, np.array(e.cover, dtype=np.float64))
    first = (core.column or 0) if len(base) > 1 else 0
    outputs = [first, *(k for k in range(len(base)) if k != first and e.link is SOFTMAX)]
    forests = [forest if e.output is None else replace(forest, roots=forest.roots[e.output == k]) for k in outputs]
    binner = Binner(core, len(source), cuts, source[[c.column for c in cuts]])
    return TreeReading(binner, forests, base[outputs], e.divisor, e.link)


def _rows(part: slice, blocks: slice) -> slice:
    return slice(part.start + blocks.start * LANES, min(part.start + blocks.stop * LANES, part.stop))
