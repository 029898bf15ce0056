"""The spec's `data` block."""

from auditkit.options import Options


class DataOptions(Options):
    path: str
    """The rows to audit."""
    target: str | None = None
    """The column of outcomes. Without it, whatever needs no outcomes still runs."""
    positive: str | None = None
    """The outcome whose probability is audited. Needed unless the labels are 0 and 1."""
    reference: str | None = None
    """The development sample."""
    id: str | None = None
    """The column that identifies a row. It is never an input."""
    weight: str | None = None
    """The column of sample weights."""
    score: str | None = None
    """The column of production scores: reconciled with the model, or audited alone when there is no model."""
    period: str | None = None
    """The column that says which month, quarter or vintage a row belongs to."""
