"""The importance scores that a tree model keeps of itself."""

from auditkit.results.explanation import Explanation
from auditkit.results.record import Real, Record


class NativeScores(Record):
    feature: str
    weight: int
    """How many splits ask about it."""
    cover: Real
    """The mean training weight that reaches those splits."""
    gain: Real
    """Their mean gain, in the library's own units."""
    total_gain: Real
    saabas: Real
    """The mean absolute Saabas value."""


class NativeImportance(Explanation):
    scale: str
    """Of the Saabas values, which alone rest on rows."""
    features: list[NativeScores]
    """By falling total gain."""
