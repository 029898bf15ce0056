"""Local linear models, summarised."""

from auditkit.results.explanation import Explanation
from auditkit.results.record import Real, Record


class LocalWeight(Record):
    feature: str
    share: Real
    """The feature's mean share of an explanation."""
    rising: Real | None
    """For a quantity, the share of its slopes that are positive. None where it was chosen under ten times."""


class Lime(Explanation):
    samples: int
    features: list[LocalWeight]
    """Those that any explanation chose, by falling share."""
