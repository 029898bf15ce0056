"""Where the results came from."""

from datetime import datetime
from typing import Any

from auditkit.results.record import Record


class Source(Record):
    name: str
    """Without its folder."""
    sha256: str


class Manifest(Record):
    created: datetime
    seed: int
    inputs: dict[str, Source]
    """By role: spec, model, data, reference."""
    settings: dict[str, Any]
    """The options in force for each explainer and check that ran, defaults included."""
    versions: dict[str, str]
