"""SHAP values and the worked cases built on them, summarised."""

from typing import Literal

from auditkit.results.explanation import Explanation
from auditkit.results.record import Real, Record

Method = Literal["interventional_tree", "path_dependent_tree", "enumeration", "kernel"]
CaseKind = Literal["clear_decline", "near_miss", "clear_approval", "high", "low", "unusual", "real"]


class Contribution(Record):
    feature: str
    mean_absolute: Real


class Factor(Record):
    """One feature's part in the gap between a case and its contrast."""

    feature: str
    value: str
    contrast_value: str
    contribution: Real
    percentile: Real | None
    """For a quantity, the share of all rows with a smaller value (or, in the lower half, one that is no larger)."""
    rarity: Real
    """The share of all rows with this category, or with a quantity as far out on this side."""

    @property
    def abnormal(self) -> bool:
        return self.rarity <= (0.2 if self.percentile is None else 0.1)


class Case(Record):
    """A composite: the typical values of similar rows, scored by the real model. A real row only if `kind` says so."""

    kind: CaseKind
    rows: int
    prediction: Real
    declined: bool | None
    contrast: Literal["approved", "declined", "typical"]
    contrast_rows: int
    contrast_prediction: Real
    gap: Real
    """From the contrast to the case, on the scale of the SHAP values."""
    factors: list[Factor]
    """The largest contributions, largest first."""


class Shap(Explanation):
    method: Method
    scale: str
    baseline: Real
    background_rows: int
    features: list[Contribution]
    """By falling mean absolute value."""
    cases: list[Case] = []
