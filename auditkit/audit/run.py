"""One audit, from the spec to the files."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from threadpoolctl import threadpool_limits

from auditkit.audit.examine import Progress, examine
from auditkit.audit.output import check_destination, write_whole
from auditkit.audit.prepare import Prepared, prepare
from auditkit.audit.provenance import manifest
from auditkit.checks.catalogue import CHECKS
from auditkit.explainers.study import Study
from auditkit.models.trees import with_trees
from auditkit.report.formats import render
from auditkit.results.findings import Finding, Verdict, verdict_of
from auditkit.results.results import Results, Scope
from auditkit.statistics import mean


@dataclass(frozen=True)
class Audit:
    results: Results
    files: tuple[Path, ...]

    @property
    def verdict(self) -> Verdict:
        return self.results.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.results.findings


def run(
    spec: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    allow_code: bool = False,
    progress: Progress = lambda step, done: None,
) -> Audit:
    """Audit what the spec names, and write the reports into `out` if it is given. Bad input raises `InputError`."""
    progress("Reading the spec, the model and the data", 0)
    if out is not None:
        check_destination(Path(out))
    prepared = prepare(Path(spec), allow_code)
    results = compute(prepared, lambda step, done: progress(step, 0.1 + 0.6 * done))
    if out is None:
        return Audit(results, ())
    progress("Writing the report", 0.7)
    return Audit(results, write_whole(Path(out), render(results, prepared.spec.report.formats, prepared.templates)))


def with_exact_trees(study: Study, progress: Progress) -> Study:
    if study.loaded is None:
        return study
    progress("Reading the model (the first run compiles for a few seconds)", 0)
    tables = [sample.table for sample in (study.sample, study.reference) if sample is not None]
    return replace(study, loaded=with_trees(study.model, *tables))


def compute(prepared: Prepared, progress: Progress) -> Results:
    spec, study = prepared.spec, with_exact_trees(prepared.study, progress)
    # Threaded linear algebra adds up in an order that depends on the thread count, and the matrices here are small.
    with threadpool_limits(1, "blas"):
        found = examine(spec, study, progress)
    model, weights = study.loaded, study.sample.weights
    scope = Scope(
        model=model.description if model else None,
        model_facts=dict(model.facts) if model else {},
        rows=len(study.sample),
        reference_rows=len(study.reference) if study.reference else None,
        inputs=study.names,
        target=spec.data.target,
        positive=prepared.samples.positive or spec.data.positive,
        weighted=spec.data.weight is not None,
        mean_prediction=mean(study.scores, weights),
        declined=round(mean(study.declined(study.scores).astype(float), weights), 2) if spec.decision else None,
    )
    return Results(
        title=spec.title,
        verdict=verdict_of(found.findings),
        findings=found.findings,
        explanations=found.explanations,
        evidence=found.evidence,
        checks={name: check.text for name, check in CHECKS.items()},
        scope=scope,
        terms=study.terms,
        notes=[*(model.notes if model else ()), *prepared.samples.notes],
        manifest=manifest(prepared, found.settings),
    )
