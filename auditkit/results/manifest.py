"""Where the results came from."""

from datetime import datetime
from typing import Any

from auditkit.results.findings import Worse
from auditkit.results.record import Record


class Source(Record):
    name: str
    """Without its folder."""
    sha256: str


class Manifest(Record):
    created: datetime
    seed: int
    inputs: dict[str, Source]
    """By role: spec, model, data, reference, challenger, policy, template, logo, font."""
    settings: dict[str, Any]
    """The options in force for each explainer and check that ran, defaults included."""
    worse: dict[str, Worse] = {}
    """Which way each check/measure gets worse, so that a loosened limit can be told from a tightened one."""
    spec: dict[str, Any] = {}
    """The spec's other settings that shape the numbers."""
    versions: dict[str, str]
