"""What the chapters on performance share."""

from auditkit.report.blocks import Block, Findings
from auditkit.results.findings import OPEN, open_findings
from auditkit.results.performance import Counted, with_interval
from auditkit.results.record import Estimate
from auditkit.results.results import Results


def ranged(estimate: Estimate | None) -> str:
    return with_interval(estimate) if estimate else "–"


def outcome_level(found: Counted) -> str:
    return f"{'rate of the outcome' if found.classes else 'average'} {found.event}"


def leading_findings(results: Results, *checks: str) -> list[Block]:
    found = [finding for finding in results.findings_of(*checks) if finding.status != "not_applicable"]
    ordered = open_findings(found) + [finding for finding in found if finding.status not in OPEN]
    return [Findings(ordered[:6])] if found else []
