"""Cells to numbers, however people write them. Each function takes one Arrow column, or one batch of it."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.arrays import Floats, Ints
from auditkit.data.cells import is_text

BLANKS = frozenset({"na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none"})
"""What programs write for a missing value, in lower case."""
NUMBER_BLANKS = BLANKS | {".", "?", "-", "–", "—", "n.a.", "\\n", "missing"}
"""Among numbers these can mean nothing else."""
CURRENCY = r"[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|CAD|AUD|kr|zł"
GROUPED = {
    ".": r"[1-9]\d{0,2}((,\d\d)*(,\d{3})+|([ '’]\d{3})+)",
    ",": r"[1-9]\d{0,2}((\.\d{3})+|([ '’]\d{3})+)",
}
CODE = r"^[+-]?(0\d+|\d{16,})$"
"""Digits that a number would not keep: leading zeros, or more than a float holds."""
HEAD = 200


@dataclass(frozen=True, eq=False)
class Numbers:
    values: pa.ChunkedArray
    """Null where the cell is blank or not a number."""
    bad: Ints = field(default_factory=lambda: np.arange(0))
    """The rows whose cell is not a number."""
    marked: int | None = None
    """The first row whose value depends on the decimal mark."""
    settled: bool = False
    """Whether the cells are already known to fit no other decimal mark."""
    words: dict[str, int] = field(default_factory=dict)
    """How often each word for a missing value occurs."""
    rewritten: int = 0
    """How many cells had signs or separators to remove."""
    percents: int = 0
    odd_unit: int | None = None
    """The first row whose currency or percent sign differs from the rest."""

    @property
    def dtype(self) -> str:
        """What pandas would make of the column."""
        dtype: str = np.dtype(self.values.type.to_pandas_dtype()).name
        return "float64" if self.values.null_count and not dtype.startswith("float") else dtype

    @property
    def look_numeric(self) -> bool:
        """Whether the column is one of numbers, perhaps with slips in it, and not labels such as 1, 2 and 3+."""
        if not len(self.bad):
            return True
        if len(self.values) - self.values.null_count <= len(self.bad):
            return False
        distinct = self.values.drop_null().unique().to_numpy(zero_copy_only=False)
        return len(distinct) > 12 or bool((distinct != np.rint(distinct)).any())

    @property
    def only_words(self) -> bool:
        return bool(self.words) and self.values.null_count == len(self.values)

    def write(self, out: Floats) -> Floats:
        at = 0
        for chunk in self.values.chunks:
            out[at : at + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
            at += len(chunk)
        return out


def dictionary(cells: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """The different cells, and each row's position among them, or -1 for a null."""
    encoded = (cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()).combine_chunks()
    return encoded.dictionary, encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()


def holds_codes(cells: pa.ChunkedArray) -> bool:
    if not is_text(cells):
        return False
    # The pattern costs more than the parsing, so it sees only the cells that start with a zero or are long.
    suspects = cells.filter(pc.or_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 15)))
    suspects = suspects.filter(pc.ascii_is_decimal(suspects))
    padded = pc.any(pc.match_substring_regex(pc.utf8_trim_whitespace(cells[:HEAD]), CODE)).as_py()
    return bool(padded or pc.any(pc.match_substring_regex(suspects, CODE)).as_py())


def parse_numbers(cells: pa.ChunkedArray, mark: str, blanks: frozenset[str], fraction: bool = True) -> Numbers:
    """`mark` is the decimal mark, `blanks` the words for a missing value, and `fraction` whether 5% is 0.05."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return Numbers(cells)
    if is_text(cells) and (plain := _plain(cells, mark)):
        return plain
    distinct, rows = dictionary(cells)
    return _written(pc.utf8_trim_whitespace(distinct.cast(pa.string())), rows, mark, blanks, fraction)


def _plain(cells: pa.ChunkedArray, mark: str) -> Numbers | None:
    """The quick way, for numbers as programs write them. A cast that fails is slow, so the first rows go first."""
    head = cells[:HEAD]
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.match_substring_regex(head, r"^-?\d+$")).as_py():
            return Numbers(cells.cast(pa.int64()))
    with suppress(pa.ArrowInvalid):
        if mark == "." and pc.any(pc.match_substring_regex(head, r"^-?0\.|\.(\d\d?|\d{4,})$")).as_py():
            head.cast(pa.float64())
            return Numbers(cells.cast(pa.float64()), settled=True)
    return None


def _written(texts: pa.Array, rows: Ints, mark: str, blanks: frozenset[str], fraction: bool) -> Numbers:
    def matches(strings: pa.Array, pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(strings, pattern).fill_null(False))

    def first(flags: np.ndarray) -> int | None:
        return int(np.append(flags, False)[rows].argmax()) if counts[flags].any() else None

    counts = np.bincount(rows + 1, minlength=len(texts) + 1)[1:]
    lower = pc.utf8_lower(texts)
    worded = np.asarray(pc.is_in(lower, pa.array(sorted(blanks), pa.string())))
    blank = worded | matches(texts, "^$")
    bare = texts
    for pattern, replacement in (
        (r"\p{Zs}+", " "),
        ("−", "-"),
        (rf"^([-+(]?) ?(?:{CURRENCY}) ?", r"\1"),
        (rf" ?(?:{CURRENCY}|%) ?([-)]?)$", r"\1"),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
    ):
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    point = r"\." if mark == "." else ","
    number = rf"^[+-]?((\d+|{GROUPED[mark]})({point}\d*)?|{point}\d+)([eE][+-]?\d{{1,3}})?$|^(?i:[+-]?inf(inity)?)$"
    percent = matches(texts, "%")
    good = matches(bare, number) & ~blank & ~(percent & matches(bare, "(?i)[ef]"))
    digits = pc.replace_substring_regex(bare, r"^\+|[ '’" + ("," if mark == "." else ".") + "]", "")
    digits = pc.if_else(good, pc.replace_substring(digits, ",", "."), None)
    if fraction:  # Moving the point, unlike dividing, gives the very float that 0.07 would.
        digits = pc.if_else(percent, pc.binary_join_element_wise(digits, "e-2", ""), digits)
    whole = good.any() and matches(digits, r"^-?\d{1,18}$")[good].all()
    values = digits.cast(pa.int64() if whole else pa.float64())
    truth = matches(lower, "^(true|false)$")
    if truth.any() and (truth | blank).all():
        good, values, digits = truth, pc.if_else(truth, pc.equal(lower, "true"), None), texts
    words: dict[str, int] = {}
    for word, count in zip(lower.filter(worded).to_pylist(), counts[worded].tolist(), strict=True):
        words[word] = words.get(word, 0) + count
    signs = pc.struct_field(pc.extract_regex(texts, f"(?P<sign>{CURRENCY}|%)"), "sign").fill_null("")
    # Zero is the same in every unit, and a bare amount among amounts in one currency is in that currency.
    units = np.asarray(signs.dictionary_encode().indices)
    telling = good & matches(digits, "^[^e]*[1-9]") & (percent[good].any() | ~matches(signs, "^$"))
    usual = np.bincount(units[telling], counts[telling], minlength=1).argmax()
    return Numbers(
        pa.chunked_array([values.take(pa.array(rows, mask=rows < 0))]),
        bad=np.flatnonzero(np.append(~good & ~blank, False)[rows]),
        marked=first(good & matches(bare, "[.,]")),
        words=words,
        rewritten=int(counts[good & np.asarray(pc.not_equal(digits, texts).fill_null(False))].sum()),
        percents=int(counts[good & percent].sum()),
        odd_unit=first(telling & (units != usual)),
    )
