"""Digests of several files, in a form that anyone can check with `sha256sum`."""

import hashlib
from collections.abc import Mapping


def sum_lines(files: Mapping[str, bytes]) -> bytes:
    """The lines that it prints for them, in this order."""
    lines = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
    return "".join(lines).encode(errors="surrogateescape")
