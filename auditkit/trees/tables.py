"""Shapley values by tables, at a cost of rows *plus* background.

Trees are cut into *patches*: subtrees so small that what a row does in one fits in a short *code*: a bit for each
player above it (does the row fail its conditions?) and a bit for each split in it (does the row go right?). Rows that
share a code share their values, so each code that occurs is worked out once. Of the background, only the weight of
each code matters.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.trees.forest import Bins, Nodes, goes_left
from auditkit.trees.lanes import LANES, OCTET, count_bits, load, load_octet, lowest_bit, store, total, under, where
from auditkit.trees.pairs import shapley_weights
from auditkit.trees.paths import Game, gauss_rules
from auditkit.trees.runtime import aligned, inlined, kernel, run_all, spans, threads

CODE_BITS = 30
DENSE_PLAYERS = 2 * OCTET
"""Up to this many players on a path, sums over all subsets of them can be tabulated."""
BATCH_BYTES = 2**25


@dataclass(frozen=True, eq=False)
class _Scratch:
    """One thread's working memory."""

    lookup: Ints
    codes: Ints
    weights: Floats
    subsets: Floats
    steps: Ints


def patches_of(game: Game, roots: Ints, rows: int) -> tuple[Ints, Ints]:
    """The top node of each patch of these trees, and the bits in its code. More rows repay larger patches."""
    nodes = game.forest.nodes
    splits = (nodes["end"] - np.arange(len(nodes))) >> 1
    bits = game.edges["count"] + splits
    fits = (bits <= min(rows.bit_length() - 4, 13)) | (splits <= 1)
    wanted = np.zeros(len(nodes) + 1, dtype=np.int8)
    wanted[roots] = 1
    wanted[nodes["end"][roots]] -= 1
    fits &= (wanted.cumsum()[:-1] > 0) & (game.edges["most"] < CODE_BITS)
    tops = np.flatnonzero(fits & ~(fits[nodes["parent"]] & (nodes["parent"] >= 0)))
    return tops, bits[tops]


def add_table_values(
    game: Game, roots: Ints, bins: Bins, background: Bins | None, weights: Floats, out: Floats
) -> None:
    """Add the part of the leaves with under `CODE_BITS` players. With no background, none may exceed `DENSE_PLAYERS`."""
    forest, rows = game.forest, len(out)
    others = bins[:0] if background is None else background
    tops, bits = patches_of(game, roots, rows)
    sums = aligned(-(-game.players // OCTET), rows, OCTET)
    octets = np.minimum(bits, len(sums))
    sizes = np.minimum(1 << bits, rows) * octets * OCTET
    # Batches are cut by size alone, and a row adds up its patches in order, so the thread count changes nothing.
    batch_of = np.cumsum(8 * sizes + 4 * rows) // BATCH_BYTES
    batches = np.split(np.arange(len(tops)), np.flatnonzero(np.diff(batch_of)) + 1)
    tables = aligned(max(int(sizes[batch].sum()) for batch in batches))
    entries = aligned(max(map(len, batches)), len(bins) * LANES, dtype=np.int32)
    most, lanes = int(game.edges["most"][roots].max()), max(len(bins), len(others)) * LANES
    dense = 1 << min(most, DENSE_PLAYERS)
    scratches = [
        _Scratch(
            lookup=np.full(1 << min(int(bits.max(initial=0)), lanes.bit_length() + 1), -1, dtype=np.int32),
            codes=aligned(6, lanes, dtype=np.int32),
            weights=aligned(lanes),
            subsets=aligned(dense * (OCTET + 2)),
            steps=np.empty((4, forest.depth + CODE_BITS), dtype=np.int64),
        )
        for _ in range(threads())
    ]
    same, powers, chances = background is bins, _powers(), shapley_weights(CODE_BITS)
    for batch in batches:
        # For each patch: its top, where its table starts, its octets of players and codes, and which octets.
        plan = np.zeros((len(batch), 4 + CODE_BITS), dtype=np.int64)
        plan[:, 0], plan[:, 1] = tops[batch], np.cumsum(sizes[batch]) - sizes[batch]

        def tabulate(thread: int, plan: Ints = plan) -> None:
            s = scratches[thread]
            _tabulate(
                forest.nodes, forest.sets, game.edges, plan, thread, len(scratches), bins, rows, others, weights, same,
                powers, chances, s.lookup, s.codes, s.weights, s.subsets, s.steps, entries, tables,
            )  # fmt: skip

        def look_up(part: slice, plan: Ints = plan) -> None:
            _look_up(plan, entries, tables, part.start, part.stop, np.empty((len(plan) + 3, 2), dtype=np.int64), sums)

        run_all(tabulate, range(len(scratches)))
        run_all(look_up, spans(rows, min(rows // threads() + 1, 2**13)))
    for part in spans(rows, 2**13 // len(sums) + 1):
        out[part] += sums[:, part].transpose(1, 0, 2).reshape(-1, len(sums) * OCTET)[:, : game.players]


def _powers() -> Floats:
    """At eight quadrature points t: t^n, and weight x (1 - t)^n / t."""
    t, weight = gauss_rules(OCTET)[OCTET]
    n = np.arange(DENSE_PLAYERS + 1)[:, None]
    return np.stack([t**n, weight * (1 - t) ** n / t], axis=1)


@inlined
def _encode(nodes: Nodes, sets: Ints, steps: Ints, count: int, bins: Bins, codes: Ints, start: int) -> None:
    """Each step is a split, a mask that turns "goes left" into "sets the bit", and the bit."""
    for block in range(len(bins)):
        code = load(codes, start) & 0
        for i in range(count):
            code = where(goes_left(nodes[steps[0, i]], sets, bins, block) ^ steps[1, i], code | steps[2, i], code)
        store(codes, start + block * LANES, code)


@inlined
def _number(codes: Ints, row: int, count: int, bits: Any, lookup: Ints, scratch: Ints, kept: int) -> int:
    """Replace codes by their positions in a list of the distinct ones, which goes in `scratch[kept]`."""
    found, last, direct = 0, len(lookup) - 1, 1 << bits <= len(lookup)
    for i in range(count):
        code = codes[row, np.uint64(i)]
        place = code if direct else (code * 0x61C8864680B583EB >> 32) & last
        entry = lookup[np.uint64(place)]
        while not direct and entry >= 0 and scratch[kept, entry] != code:
            place = (place + 1) & last
            entry = lookup[place]
        if entry < 0:
            entry = lookup[place] = found
            scratch[kept, found], scratch[5, found] = code, place
            found += 1
        codes[row, np.uint64(i)] = entry
    for i in range(found):
        lookup[scratch[5, i]] = -1
    return found


@inlined
def _failures(nodes: Nodes, edges: Nodes, top: int, leaf: int, steps: Ints, codes: Ints, row: int, count: int) -> None:
    """From codes to the sets of a leaf's players whose conditions fail, two rows further down."""
    source, target = row * codes.shape[1], (row + 2) * codes.shape[1]
    for start in range(0, count, LANES):
        code = load(codes, source + start)
        failed = code & ((1 << edges[top].count) - 1)
        at = leaf
        while at != top:
            parent = nodes[at].parent
            left = under(code & steps[3, parent - top], 1)
            failed = where(~left if parent == at - 1 else left, failed | 1 << edges[at].slot, failed)
            at = parent
        store(codes, target + start, failed)


@inlined
def _sum_subsets(players: Any, powers: Floats, subsets: Floats) -> None:
    """Turn the background's weight on each failing set into two numbers for each set S that a row might meet.

    A player's value is then the first number of S less the second number of S without that player.
    """
    size = 1 << players
    for met in range(size):
        store(subsets, 2 * size + met * OCTET, load_octet(powers, 2 * count_bits(met) * OCTET) * subsets[met])
    for player in range(players):
        bit = 1 << player
        for i in range(size >> 1):
            at = 2 * size + (i + (i & -bit)) * OCTET
            store(subsets, at + bit * OCTET, load_octet(subsets, at + bit * OCTET) + load_octet(subsets, at))
    for met in range(size):
        sums, at = load_octet(subsets, 2 * size + met * OCTET), (2 * (players - count_bits(met)) + 1) * OCTET
        subsets[met] = total(sums * load_octet(powers, at))
        subsets[size + met] = total(sums * load_octet(powers, max(at - 2 * OCTET, 0)))


@kernel
def _tabulate(
    nodes: Nodes,
    sets: Ints,
    edges: Nodes,
    plan: Ints,
    first: int,
    stride: int,
    bins: Bins,
    rows: int,
    background: Bins,
    weights: Floats,
    same: bool,
    powers: Floats,
    chances: Floats,
    lookup: Ints,
    codes: Ints,
    mass: Floats,
    subsets: Floats,
    steps: Ints,
    entries: Ints,
    tables: Floats,
) -> None:
    # Rows of `codes`: the distinct codes of the rows and of the background, the failing sets of each, and spare space.
    for patch in range(first, len(plan), stride):
        top = plan[patch, 0]
        count, bits, at = 0, np.int64(edges[top].count), top
        while nodes[at].parent >= 0:
            parent = nodes[at].parent
            steps[0, count], steps[1, count], steps[2, count] = parent, -1 * (parent == at - 1), 1 << edges[at].slot
            count, at = count + 1, parent
        for at in range(top, nodes[top].end):
            if nodes[at].column >= 0:
                steps[0, count], steps[1, count], steps[2, count], steps[3, at - top] = at, -1, 1 << bits, 1 << bits
                count, bits = count + 1, bits + 1
        octets = 0
        for i in range(count):
            octet, place = edges[steps[0, i] + 1].player >> 3, 0
            plan[patch, 4 + octets] = octet
            while plan[patch, 4 + place] != octet:
                place += 1
            octets += place == octets

        kinds = other_kinds = 0
        for side in range(2 if len(background) and not same else 1):
            source, row = (codes, 4) if side else (entries, patch)
            _encode(nodes, sets, steps, count, background if side else bins, source, row * source.shape[1])
            other_kinds = _number(source, row, len(weights) if side else rows, bits, lookup, codes, side)
            kinds = kinds if side else other_kinds
            if side or same:
                for i in range(other_kinds):
                    mass[i] = 0.0
                for i in range(len(weights)):
                    mass[np.uint64(source[row, i])] += weights[i]
        plan[patch, 2], plan[patch, 3] = octets, kinds
        table, theirs = plan[patch, 1], 2 if same else 3
        for i in range(table, table + kinds * octets * OCTET, OCTET):
            store(tables, i, load_octet(powers, 0) * 0.0)

        for leaf in range(top, nodes[top].end):
            players, value = edges[leaf].count, nodes[leaf].value
            if value == 0.0:
                continue
            for side in range(2 if len(background) and not same else 1):
                _failures(nodes, edges, top, leaf, steps, codes, side, other_kinds if side else kinds)
            # Where each player's values start in the table, and its share, which the deepest of its edges holds.
            size, seen, at = 1 << players, 0, leaf
            while seen != size - 1:
                edge, place = edges[at], 0
                if not seen >> edge.slot & 1:
                    while plan[patch, 4 + place] != edge.player >> 3:
                        place += 1
                    steps[0, edge.slot], steps[1, edge.slot] = table + place * kinds * OCTET + (edge.player & 7), at
                    seen |= 1 << edge.slot
                at = nodes[at].parent
            if not len(background):
                subsets[0] = 1.0
                for slot in range(players):
                    share = edges[steps[1, slot]].share
                    for i in range(1 << slot):
                        subsets[i + (1 << slot)], subsets[i] = subsets[i] * (1.0 - share), subsets[i] * share
            elif players <= DENSE_PLAYERS and size * (players + 16) < kinds * other_kinds:
                for i in range(size):
                    subsets[i] = 0.0
                for i in range(other_kinds):
                    subsets[codes[theirs, i]] += mass[i]
            else:
                # Few sets occur, so pair those that do. A pair reaches the leaf if no player fails both.
                for kind in range(kinds):
                    failed, loss = np.int64(codes[2, kind]), 0.0
                    lacking = count_bits(failed)
                    for start in range(0, other_kinds, LANES):
                        hits = under(load(codes, theirs * codes.shape[1] + start) & failed, 1)
                        if other_kinds - start < LANES:
                            hits &= (1 << other_kinds - start) - 1
                        while hits:
                            i = start + lowest_bit(hits)
                            needed = np.int64(codes[theirs, i])
                            loss += mass[i] * chances[lacking, count_bits(needed)]
                            gain = value * mass[i] * chances[count_bits(needed), lacking]
                            while needed:
                                tables[steps[0, lowest_bit(needed)] + kind * OCTET] += gain
                                needed &= needed - 1
                            hits &= hits - 1
                    while failed and loss:
                        tables[steps[0, lowest_bit(failed)] + kind * OCTET] -= value * loss
                        failed &= failed - 1
                continue
            _sum_subsets(np.int64(players), powers, subsets)
            for slot in range(players):
                place, without = steps[0, slot], ~(1 << slot)
                for kind in range(kinds):
                    met = codes[2, kind] ^ (size - 1)
                    change = subsets[np.uint64(met)] - subsets[np.uint64(size + (met & without))]
                    tables[np.uint64(place + kind * OCTET)] += value * change


@kernel
def _look_up(plan: Ints, entries: Ints, tables: Floats, start: int, stop: int, found: Ints, sums: Floats) -> None:
    """Add four patches at a time, which spares three of every four trips to `sums`."""
    for octet in range(len(sums)):
        count = 0
        for patch in range(len(plan)):
            for i in range(plan[patch, 2]):
                if plan[patch, 4 + i] == octet:
                    found[count, 0], found[count, 1] = patch, plan[patch, 1] + i * plan[patch, 3] * OCTET
                    count += 1
        for i in range(0, count, 4):
            (a, first), (b, second) = (found[i, 0], found[i, 1]), (found[i + 1, 0], found[i + 1, 1])
            (c, third), (d, fourth) = (found[i + 2, 0], found[i + 2, 1]), (found[i + 3, 0], found[i + 3, 1])
            for row in range(np.uint64(start), np.uint64(stop)):
                at = (octet * sums.shape[1] + np.int64(row)) * OCTET
                values = load_octet(sums, at) + load_octet(tables, first + entries[a, row] * OCTET)
                if i + 1 < count:
                    values = values + load_octet(tables, second + entries[b, row] * OCTET)
                if i + 2 < count:
                    values = values + load_octet(tables, third + entries[c, row] * OCTET)
                if i + 3 < count:
                    values = values + load_octet(tables, fourth + entries[d, row] * OCTET)
                store(sums, at, values)
