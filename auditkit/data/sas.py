"""SAS data sets and transport files, through pandas."""

import io

import pandas as pd
import pyarrow as pa

from auditkit.data.cells import Cells, refuse_size, refuse_unpacked
from auditkit.errors import InputError, Problem


def read_sas(data: bytes, encoding: str | None) -> Cells:
    with pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=encoding or "infer", iterator=True) as reader:
        rows = reader.row_count
        refuse_size(rows, len(reader.columns))
        refuse_unpacked(rows * reader.row_length, len(data))
        return _cells(reader.read(), rows)


def read_transport(data: bytes, encoding: str | None) -> Cells:
    if b"LIBV8" in data[:80] or data.count(b"HEADER RECORD*******MEMBER") > 1:
        cause = "Only a transport file of version 5 with one data set can be read."
        raise InputError(Problem(cause, "Save the table as .sas7bdat or CSV."))
    if len(data) % 80:
        raise EOFError
    with pd.read_sas(io.BytesIO(data), format="xport", encoding=encoding or "cp1252", iterator=True) as reader:
        # pandas takes the spaces that pad a label for the file's own padding, and would lose the last row.
        rows = reader.nobs = -(-len(data[reader.record_start :].rstrip(b" ")) // reader.record_length)
        refuse_size(rows, len(reader.columns))
        frame = reader.read() if rows else pd.DataFrame()
    # It also reads a zero as the smallest number that the format can hold.
    return _cells(frame.replace(16.0**-65, 0.0), rows)


def _cells(frame: pd.DataFrame, rows: int) -> Cells:
    if len(frame) != rows:
        raise EOFError
    return Cells(pa.Table.from_pandas(frame, preserve_index=False), decimal=".")
