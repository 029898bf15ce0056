"""The evidence behind the checks of single decisions: their reasons, their direction and their steadiness."""

from auditkit.results.record import Record


class DecisionEvidence(Record):
    pass
