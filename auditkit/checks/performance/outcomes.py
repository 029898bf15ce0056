"""The audit's scores beside its outcomes, turned so that every check reads them the same way."""

import math
from dataclasses import dataclass, replace

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.checks.check import Measure, Outcome, Reading
from auditkit.checks.performance.metrics import Scored
from auditkit.data.sample import Sample
from auditkit.explainers.study import Study, shared
from auditkit.results.counts import FEWEST, is_few
from auditkit.results.record import Estimate
from auditkit.statistics import logistic, mean

ENOUGH = 30
"""With fewer rows of either outcome, or fewer values of a quantity, performance is not judged."""


@dataclass(frozen=True, eq=False)
class Known:
    """The rows that have a score, an outcome and some weight."""

    positions: Ints
    rows: Scored
    """For classes, 1 is the event that `event` names. The scores are its probability if `predicts` holds."""


def predicts(study: Study) -> bool:
    """Whether the scores say how much of the outcome to expect, and do more than rank."""
    return not study.classes or study.terms.output.probability or study.settings.prediction.points is not None


@shared
def turned(study: Study) -> bool:
    """Whether the event that is counted is the opposite of the audited class.

    98% against 99% of good loans looks close, and is twice the defaults. So the bad outcome is counted, or the rarer
    one where nothing says which is bad.
    """
    output = study.terms.output
    if output.probability and output.adverse is None and study.settings.prediction.positive_is is None:
        return study.classes and mean(study.scores, study.sample.weights) > 2 / 3
    return study.classes and study.favourable


def event(study: Study) -> str:
    if not study.classes:
        return study.event
    return f"other than “{study.event}”" if turned(study) else f"“{study.event}”"


def as_risk(study: Study, scores: Floats) -> Floats:
    """Outputs as they rise with the event that is counted: as its probability, where they can be."""
    if not study.classes:
        return scores
    if study.terms.output.probability:
        return 1 - scores if turned(study) else scores
    if scale := study.settings.prediction.points:
        return logistic(study.adverse_sign * (scores - scale.base) * math.log(2) / scale.double - math.log(scale.odds))
    return scores * study.outcome_sign * (-1 if turned(study) else 1)


def _known(study: Study, sample: Sample, scores: Floats) -> Known:
    assert sample.outcome is not None
    kept = np.flatnonzero(np.isfinite(sample.outcome) & np.isfinite(scores) & (sample.weights > 0))
    outcome = 1 - sample.outcome[kept] if turned(study) else sample.outcome[kept]
    return Known(kept, Scored(as_risk(study, scores[kept]), outcome, sample.weights[kept]))


@shared
def known(study: Study) -> Known:
    return _known(study, study.sample, study.scores)


@shared
def reference_scores(study: Study) -> Floats | None:
    if study.reference is None:
        return None
    return study.reference.score if study.loaded is None else study.model.predict(study.reference.table)


def known_reference(study: Study) -> Known | None:
    if study.reference is None or study.reference.outcome is None or (scores := reference_scores(study)) is None:
        return None
    return _known(study, study.reference, scores)


def enough(study: Study, rows: Scored, fewest: int = ENOUGH) -> bool:
    return rows.rarer >= fewest if study.classes else len(rows) >= fewest and bool(np.ptp(rows.outcome))


def too_few(study: Study, measure: Measure, what: str) -> Outcome:
    needs = f"{ENOUGH} {study.terms.rows} " + ("with each outcome" if study.classes else "whose outcomes vary")
    headline = f"There are too few outcomes to tell {what}."
    return Outcome([Reading(measure, None, headline, f"{headline} It takes at least {needs}.", len(known(study).rows))])


def has_small_cell(rows: Scored) -> bool:
    """Whether a rate of outcomes of 0 and 1 would give away a count of under ten."""
    return len(rows) < FEWEST or is_few(rows.rarer)


def blurred(estimate: Estimate, step: float) -> Estimate:
    """Rounded so that no count can be worked out. The interval only grows."""
    return Estimate(
        value=round(estimate.value / step) * step,
        low=math.floor(estimate.low / step) * step,
        high=math.ceil(estimate.high / step) * step,
    )


def largest(found: Reading, limit: float | None) -> Reading:
    """The largest of many values, where none stands out. It errs high already, so within the limit it is enough."""
    within = found.value is not None and (limit is None or found.value <= limit)
    return replace(found, subject=(), interval=None if within else found.interval)
