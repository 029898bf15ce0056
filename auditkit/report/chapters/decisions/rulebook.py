"""The appendix that maps the report's checks to the rules that ask for them."""

from auditkit.report.blocks import Block, Chapter, Table, Text
from auditkit.results.results import Results
from auditkit.results.rulebook import Demand, Rulebook
from auditkit.results.wording import listing


def appendix(results: Results, rulebook: Rulebook) -> Chapter:
    """It says where to look, and shows no status, which would read as a verdict on the rule."""
    rows = [
        [
            "" if place else f"{rule.name} ({rule.status})",
            demand.what,
            _where(results, demand),
        ]
        for rule in rulebook.rules
        for place, demand in enumerate(rule.asks)
    ]
    blocks: list[Block] = [
        Text(
            f"The rules are as they stood on {rulebook.as_of.day} {rulebook.as_of:%B %Y}, and may have changed since. "
            "This table shows where to look. It is not legal advice, does not say which rules apply to this model, "
            "and is no finding that any rule is met."
        ),
        Table("rulebook", "", ["Rule", "What it asks for", "In this report"], rows, "lll", rulebook.note, len(rows)),
    ]
    return Chapter("rulebook", "Rules that ask for these tests", blocks if rows else [], appendix=True)


def _where(results: Results, demand: Demand) -> str:
    ran = {finding.check for finding in results.findings if finding.status not in {"not_applicable", "error"}}
    titles = {name: results.checks[name].title if name in results.checks else name for name in demand.checks}
    done = [title for name, title in titles.items() if name in ran] + demand.sections
    missing = [title for name, title in titles.items() if name not in ran]
    parts = [f"{'; '.join(done)}." if done else "", f"Not tested: {listing(missing)}." if missing else ""]
    return " ".join(filter(None, parts)) or "Not covered."
