"""The dated file of rules: the bundled one, or the user's own."""

from collections.abc import Iterator
from pathlib import Path

from auditkit.checks.catalogue import CHECKS
from auditkit.errors import Problem
from auditkit.resources import bundled
from auditkit.results.rulebook import Rulebook
from auditkit.spec.document import read_document
from auditkit.spec.validation import no_such_check


def read_rulebook(path: Path | None) -> Rulebook:
    return read_document(path or bundled("templates") / "rules.yaml").parse_sound(Rulebook, _problems)


def _problems(rulebook: Rulebook) -> Iterator[Problem]:
    for i, rule in enumerate(rulebook.rules):
        for j, demand in enumerate(rule.asks):
            for k, name in enumerate(demand.checks):
                if name not in CHECKS:
                    yield no_such_check(name, ("rules", i, "asks", j, "checks", k))
