"""Every chapter after page one, in order."""

from auditkit.report.blocks import Chapter
from auditkit.report.chapters import appendices, decisions, explanations, findings, governance, inputs, performance
from auditkit.results.results import Results

CHAPTERS = (
    governance.about,
    findings.chapter,
    governance.policy,
    *inputs.CHAPTERS,
    *performance.CHAPTERS,
    *explanations.CHAPTERS,
    *decisions.CHAPTERS,
    governance.real_cases,
    appendices.methods,
    appendices.rules,
    appendices.settings,
    appendices.provenance,
)


def chapters(results: Results) -> list[Chapter]:
    return [chapter for build in CHAPTERS if (chapter := build(results)).blocks]
