"""Every chapter after page one, in order."""

from auditkit.report.blocks import Chapter
from auditkit.report.chapters import appendices, cases, curves, drivers, findings, relations, rules
from auditkit.results.results import Results

CHAPTERS = (
    findings.chapter,
    drivers.chapter,
    curves.chapter,
    relations.chapter,
    cases.chapter,
    rules.chapter,
    appendices.methods,
    appendices.settings,
    appendices.provenance,
)


def chapters(results: Results) -> list[Chapter]:
    return [chapter for build in CHAPTERS if (chapter := build(results)).blocks]
