"""The evidence behind the checks of how well the model does, and for whom."""

from auditkit.results.record import Record


class PerformanceEvidence(Record):
    pass
