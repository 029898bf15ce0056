"""What the checks of single curves share: a finding for each feature at fault, or one for all."""

from collections.abc import Mapping
from dataclasses import replace

from auditkit.checks.check import Measure, Outcome, Reading, unsure
from auditkit.explainers.study import Study
from auditkit.results.findings import Limits, status_of
from auditkit.results.trust import ByFeature
from auditkit.results.wording import percent
from auditkit.statistics import deviation


def output_deviation(study: Study) -> float:
    """The output's standard deviation, and never so small that rounding would look like an effect."""
    return max(deviation(study.scores, study.sample.weights), 1e-6 * abs(float(study.scores[0])), 1e-100)


def by_feature(measure: Measure, readings: Mapping[str, Reading], limits: Limits, overall: str) -> Outcome:
    """`overall` starts a sentence that the largest value completes."""
    if not readings:
        text = "No input has two values that enough rows share, so there is no curve to test."
        return Outcome([unsure(measure, text, 0)])
    values = {name: reading.value or 0.0 for name, reading in readings.items()}
    ranked = sorted(readings, key=lambda name: -values[name])
    raised = [
        replace(readings[name], subject=[name])
        for name in ranked
        if status_of(values[name], readings[name].interval, limits, measure.worse) not in {"pass", "measured"}
    ]
    text = f"{overall} {percent(values[ranked[0]], 0)}."
    return Outcome(raised or [replace(readings[ranked[0]], headline=text, message=text)], ByFeature(values=values))
