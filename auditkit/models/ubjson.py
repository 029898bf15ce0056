"""The part of Universal Binary JSON that XGBoost writes. Its own reader trusts the lengths that a file claims."""

from typing import Any

import numpy as np

from auditkit.models.refusals import require

MAX_DEPTH = 32
_NUMBERS = {
    ord(marker): np.dtype(dtype)
    for marker, dtype in zip("iUIlLdD", ("i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"), strict=True)
}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}


def loads(data: bytes) -> Any:
    """Typed arrays come back as NumPy views of `data`."""
    value, end = _value(data, 0, 0)
    require(end == len(data), "it goes on after its end")
    return value


def _length(data: bytes, at: int) -> tuple[int, int]:
    end = at + 9
    length = int.from_bytes(data[at + 1 : end])
    require(data[at] == ord("L") and end + length <= len(data), "it is cut short or garbled")
    return length, end


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _length(data, at)
    return data[at : at + length].decode(), at + length


def _value(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    require(depth < MAX_DEPTH, "it is nested too deeply")
    marker, at = data[at], at + 1
    if marker == ord("S"):
        return _text(data, at)
    if marker == ord("["):
        return _array(data, at, depth)
    if marker == ord("{"):
        entries: dict[str, Any] = {}
        while data[at] != ord("}"):
            key, at = _text(data, at)
            require(key not in entries, "a key is repeated")
            entries[key], at = _value(data, at, depth + 1)
        return entries, at + 1
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    return np.frombuffer(data, _NUMBERS[marker], 1, at).item(), at + _NUMBERS[marker].itemsize


def _array(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    if data[at] == ord("$"):
        dtype = _NUMBERS[data[at + 1]]
        require(data[at + 2] == ord("#"), "an array has no length")
        count, at = _length(data, at + 3)
        return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
    require(data[at] == ord("#"), "an array has no length")
    count, at = _length(data, at + 1)
    items = []
    for _ in range(count):
        item, at = _value(data, at, depth + 1)
        items.append(item)
    return items, at
