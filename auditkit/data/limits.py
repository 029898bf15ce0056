"""The sizes past which a table is refused. Each is well above real use."""

COLUMNS = 20_000
CATEGORIES = 100_000
"""Different labels in one column."""
BYTES = 8 * 2**30
"""One file once it is decompressed, and the table that it holds at eight bytes a cell."""
EXPANSION = 200
"""How many times its own size a gzip file or a workbook may unpack to. Real tables reach about 30."""
SMALL_BYTES = 256 * 2**20
"""What any file may unpack to, however well it is compressed."""
SHEET_CELLS = 20_000_000
"""The rectangle that a sheet may span when it is nearly all empty."""
HEADER_ROWS = 100
"""How far down the column names are looked for."""


def unpacked_bytes(packed: int) -> int:
    return min(BYTES, max(SMALL_BYTES, EXPANSION * packed))
