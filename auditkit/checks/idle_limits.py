"""A limit on something that an audit cannot measure would let any model through, so it is reported."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from auditkit.checks.check import Measure, Outcome, Reading
from auditkit.explainers.study import Study
from auditkit.results.findings import Limits

Run = Callable[[Study, Mapping[str, Limits]], Outcome]


def no_idle_limits(remedy: str, *alternatives: Measure) -> Callable[[Run], Run]:
    """For measures that are always reported where they apply. One policy may limit several, if one of those is used."""

    def guard(run: Run) -> Run:
        def guarded(study: Study, limits: Mapping[str, Limits]) -> Outcome:
            outcome = run(study, limits)
            limited = [measure for measure in alternatives if limits[measure.name] != measure.limits]
            if not limited or any(found.measure in limited for found in outcome.readings):
                return outcome
            headline = f"The limit set on “{limited[0].name}” was not applied, as that was not measured here."
            idle = Reading(limited[0], None, headline, f"{headline} {remedy}", len(study.sample))
            return replace(outcome, readings=[*outcome.readings, idle])

        return guarded

    return guard
