"""Methods, settings and provenance."""

from typing import Any

from auditkit.narrative.methods import EXPLAINERS
from auditkit.report.blocks import Block, Chapter, Mark, Table, Text
from auditkit.report.chapters.decisions.rulebook import appendix
from auditkit.results.results import Results
from auditkit.results.wording import capital, listing


def methods(results: Results) -> Chapter:
    blocks: list[Block] = [
        Text(
            "A result is inconclusive where its 95% interval lies on both sides of the limit, or there is too little "
            "data. An explanation is unreliable if one of its checks failed, is to be used with care if one warned or "
            "was inconclusive, and is untested if none was held to a limit."
        )
    ]
    explanations: list[list[str | Mark]] = [
        [EXPLAINERS[name].technical, EXPLAINERS[name].method, f"{explanation.rows:,}", Mark(explanation.trust)]
        for name, explanation in results.explanations.present().items()
    ]
    if explanations:
        blocks.append(Table("explainers", "Explanations", ["Name", "Method", "Rows", "Trust"], explanations, "llrl"))
    ran = [text for name, text in results.checks.items() if name in results.manifest.settings]
    if ran:
        rows = [[text.title, f"{text.question} {text.method}"] for text in ran]
        blocks.append(Table("checks", "Checks", ["Name", "Method"], rows, "ll", most=len(rows)))
    return Chapter("methods", "Methods", blocks, appendix=True)


def rules(results: Results) -> Chapter:
    return appendix(results, results.rulebook) if results.rulebook else Chapter("rulebook", "", [])


def settings(results: Results) -> Chapter:
    scope = results.scope
    facts = {
        "Model": scope.model or "none: scores only",
        **{capital(name): fact for name, fact in scope.model_facts.items()},
        "Outcome": scope.target or "not given",
        "Audited class": scope.positive,
        "Audit rows": f"{scope.rows:,}{', weighted' if scope.weighted else ''}",
        "Reference rows": scope.reference_rows and f"{scope.reference_rows:,}",
        "Seed": str(results.manifest.seed),
    }
    rows = [[name, fact] for name, fact in facts.items() if fact]
    in_force = (*results.manifest.spec.items(), *results.manifest.settings.items())
    rows += [[name, _setting(options)] for name, options in in_force]
    return Chapter(
        "settings", "Settings", [Table("settings", "", ["Setting", "In force"], rows, "ll", most=len(rows))], True
    )


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        parts = (
            f"{k} ({_setting(v)})" if isinstance(v, dict | list) else f"{k} {_setting(v)}"
            for k, v in value.items()
            if v not in (None, [])
        )
        return ", ".join(parts) or "none set"
    return listing([_setting(item) for item in value], 12) if isinstance(value, list) else str(value)


def provenance(results: Results) -> Chapter:
    manifest = results.manifest
    rows = [[capital(role), source.name, source.sha256] for role, source in manifest.inputs.items()]
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    blocks: list[Block] = [
        Table("inputs", "", ["Input", "File", "SHA-256"], rows, "lll"),
        Text(f"Computed on {manifest.created:%Y-%m-%d at %H:%M} UTC with {versions}.", "note"),
    ]
    return Chapter("provenance", "Provenance", blocks, appendix=True)
