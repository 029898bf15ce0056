"""Give columns their types: by the model's schema where it has one, and otherwise by their cells."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from auditkit.arrays import Floats
from auditkit.data.levels import Labels, dtype_of, encode, parse_label, spell
from auditkit.data.names import fold
from auditkit.data.numbers import BLANKS, NUMBER_BLANKS
from auditkit.data.reading import FileReading
from auditkit.data.table import Column, Input, Table
from auditkit.errors import InputError

Slots = list[tuple[FileReading, Floats]]
"""Each file that has the column, and the place in its matrix that the values go to."""


def build_tables(
    readings: Sequence[FileReading],
    inputs: Sequence[Input],
    special: Mapping[str, tuple[float, ...]],
    extras: bool = False,
) -> list[Table]:
    """A table for each file, under one tuple of columns. Problems are left with the readings."""
    matrices = [_blank_matrix(len(reading), len(inputs)) for reading in readings]
    codes = {fold(name): values for name, values in special.items()}
    columns = []
    for j, wanted in enumerate(inputs):
        slots = [
            (r, matrix[:, j]) for r, matrix in zip(readings, matrices, strict=True) if r.header.has_one(wanted.name)
        ]
        with readings[0].collecting():
            column = _column(wanted, slots, extras)
            columns.append(column if column.is_category else replace(column, special=codes.get(fold(wanted.name), ())))
    shared = tuple(columns)
    return [Table(shared, matrix) for matrix in matrices]


def _blank_matrix(rows: int, columns: int) -> Floats:
    """The first touch of fresh memory costs more than the copying, so reuse Arrow's, and let every core do a share."""
    matrix = np.frombuffer(pa.allocate_buffer(8 * rows * columns)).reshape((rows, columns), order="F")
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(lambda share: share.fill(np.nan), np.array_split(matrix.T, pa.cpu_count())))
    return matrix


def _column(wanted: Input, slots: Slots, extra: bool) -> Column:
    name, options = wanted.name, slots[0][0].options
    if wanted.kind == "number":
        return _numbers(name, slots)
    if wanted.levels:
        return _category(wanted, slots, [reading.labels(name, BLANKS, wanted.levels) for reading, _ in slots])
    if extra and name == options.period:
        dates = []
        for reading, _ in slots:
            with reading.collecting():
                dates.append(reading.dates(name))
        if len(dates) < len(slots):
            raise InputError
        if all(dates):
            return _category(wanted, slots, list(filter(None, dates)))
    textual = fold(name) in map(fold, options.categories)
    # Where the format has types, the model's author got text as text, whatever it spells.
    textual |= not extra and any(_saved_as_text(reading, name) for reading, _ in slots)
    numeric = not textual and all(r.looks_numeric(name) and not r.holds_codes(name) for r, _ in slots)
    numeric = numeric and not all(r.parsed(name).only_words for r, _ in slots)
    truths = numeric and all(r.parsed(name).values.type == "bool" for r, _ in slots)
    if numeric and not truths and wanted.kind is None:
        return _numbers(name, slots)
    numeric = numeric and not any(len(reading.parsed(name).bad) for reading, _ in slots)
    parts = [reading.labels(name, NUMBER_BLANKS if numeric else reading.blanks & BLANKS) for reading, _ in slots]
    convert = parse_label if numeric else spell
    return _category(
        wanted, slots, [replace(p, distinct=[x if x is None else convert(x) for x in p.distinct]) for p in parts]
    )


def _saved_as_text(reading: FileReading, name: str) -> bool:
    kind = str(reading.cells.table.column(reading.header.find(name)).type)
    return reading.cells.lines is None and "string" in kind


def _numbers(name: str, slots: Slots) -> Column:
    dtypes = ["bool"]
    for reading, out in slots:
        with reading.collecting():
            reading.numbers(name, out)
            dtype = reading.parsed(name).dtype
            dtypes.append(dtype if dtype.startswith("float") or not np.isnan(out).any() else "float64")
    return Column(name, dtype=np.result_type(*dtypes).name)


def _category(wanted: Input, slots: Slots, parts: list[Labels]) -> Column:
    name = wanted.name
    truths = not wanted.levels and {type(x) for part in parts for x in part.distinct} - {type(None)} == {bool}
    try:
        levels, coded = encode(name, parts, (False, True) if truths else wanted.levels, slots[0][0].whole)
    except InputError:
        # Alone, each file shows whether the fault is its own.
        before = len(slots[0][0].problems)
        for (reading, _), part in zip(slots, parts, strict=True):
            with reading.collecting():
                encode(name, [part], wanted.levels)
        if len(slots[0][0].problems) > before:
            raise InputError from None
        raise
    for (reading, out), result in zip(slots, coded, strict=True):
        out[:] = result.codes
        reading.note(name, result.respelled, "matched to one of the model's categories despite another spelling")
        reading.note(name, result.unseen, "with a category that the model never saw")
    first = slots[0][0]
    categorical = first.header.names[first.header.find(name)] in first.cells.categorical
    return Column(name, levels, "category" if categorical and not wanted.levels else dtype_of(levels))
