"""The evidence behind the checks on what goes in: the data, and whether this is the right model."""

from auditkit.results.record import Record


class InputEvidence(Record):
    pass
