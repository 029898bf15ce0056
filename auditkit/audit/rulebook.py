"""The dated file of rules: the bundled one, or the user's own."""

from pathlib import Path

from auditkit.checks.catalogue import CHECKS
from auditkit.errors import InputError, Problem, suggest
from auditkit.resources import bundled
from auditkit.results.rulebook import Rulebook
from auditkit.spec.document import read_document


def rules(path: Path | None) -> Rulebook:
    document = read_document(path or bundled("templates") / "rules.yaml")
    problems = list(document.problems)
    try:
        rulebook = document.parse(Rulebook)
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    problems += [
        Problem(f"There is no check '{name}'.", suggest(name, CHECKS), field=("rules", i, "asks", j, "checks", k))
        for i, rule in enumerate(rulebook.rules if path else ())
        for j, demand in enumerate(rule.asks)
        for k, name in enumerate(demand.checks)
        if name not in CHECKS
    ]
    if problems:
        raise InputError(*document.locate(problems))
    return rulebook
