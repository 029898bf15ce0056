"""How an explainer presents itself to the audit, and what explainers and checks can need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from auditkit.errors import Problem
from auditkit.explainers.study import Study
from auditkit.options import Options
from auditkit.results.explanation import Explanation


@dataclass(frozen=True)
class Need:
    met: Callable[[Study], bool]
    what: str
    """Completes "It needs ...", and names the spec field that supplies it."""


MODEL = Need(lambda study: study.loaded is not None, "a model that can score new rows (model)")
OUTCOME = Need(lambda study: study.sample.outcome is not None, "the true outcomes (data.target)")
DECISION = Need(lambda study: study.terms.output.cut_off is not None, "a cut-off (decision)")
PROTECTED = Need(lambda study: bool(study.settings.protected), "the columns that define the groups (protected)")
FEATURES = Need(lambda study: len(study.names) > 0, "at least one input column (data.path)")
TWO_FEATURES = Need(lambda study: len(study.names) > 1, "at least two inputs")


@dataclass(frozen=True)
class Explainer:
    name: str
    options: type[Options]
    summarise: Callable[[Study], Explanation]
    needs: tuple[Need, ...] = (MODEL,)
    problems: Callable[[Study], Iterable[Problem]] = lambda study: ()
    """Faults of the spec that only this explainer can see. They stop the run before any computing."""
