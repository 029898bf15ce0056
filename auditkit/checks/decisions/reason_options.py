"""How reasons are given. `auditkit explain` reads the same options, so the reasons tested are the reasons written."""

from pydantic import Field

from auditkit.checks.check import LimitOptions
from auditkit.explainers.reasons import Reasoner, reasoner
from auditkit.explainers.study import Study
from auditkit.options import ColumnName
from auditkit.results.reasons import Baseline


class ReasonOptions(LimitOptions):
    baseline: Baseline | None = None
    """Whom a decline is compared with: `all` applicants, or those just inside the `cut_off`. Left out: all, unless
    some declines are better than the average applicant."""
    most: int = Field(4, ge=1, le=20)
    """How many reasons a decline is given at most."""
    sent: list[ColumnName] = Field(default_factory=list)
    """The columns that hold the reasons that the lender really sent. They are tested in place of auditkit's."""
    codes: dict[str, str] = Field(default_factory=dict)
    """Where those columns hold codes: the wording of each, as it stands under `reasons`."""
    tolerance: float = Field(0.25, ge=0, lt=1)
    """Differences under this share of a decline's largest reason are near-ties, and not errors."""
    rows: int | None = Field(None, ge=10)
    """How many declines to test. Left out: all for trees and linear models, and otherwise what the budget allows."""


def chosen_reasoner(study: Study) -> Reasoner:
    options = study.options(ReasonOptions)
    return reasoner(study, options.baseline, options.most)
