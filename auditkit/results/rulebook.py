"""The rules that ask for the report's sections, as they stood on one date."""

from datetime import date

from pydantic import ConfigDict

from auditkit.results.record import Record


class Entry(Record):
    """People write these by hand, so a misspelt key is refused."""

    model_config = ConfigDict(extra="forbid")


class Demand(Entry):
    what: str
    checks: list[str] = []
    """The checks that bear on it, by name."""
    sections: list[str] = []
    """Parts of every report that bear on it, in words."""


class Rule(Entry):
    name: str
    status: str
    asks: list[Demand]


class Rulebook(Entry):
    as_of: date
    note: str = ""
    rules: list[Rule]
