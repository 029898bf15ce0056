"""The commands that make an audit."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from auditkit.cli.terminal import print_audit, progress_bar, say

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML spec.", show_default=False)]
OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the reports.")]
AllowCode = Annotated[bool, typer.Option("--allow-code", help="Load pickles and callables, which can run any code.")]


class FailOn(StrEnum):
    fail = "fail"
    warn = "warn"


class Schema(StrEnum):
    spec = "spec"
    results = "results"


def run(
    spec: SpecFile,
    out: OutFolder = Path("audit"),
    allow_code: AllowCode = False,
    fail_on: Annotated[FailOn, typer.Option(help="The mildest verdict that exits 1.")] = FailOn.fail,
) -> None:
    """Audit what a spec names, and write the reports."""
    with progress_bar() as progress:
        from auditkit.audit.run import run

        audit = run(spec, out, allow_code=allow_code, progress=progress)
    print_audit(audit)
    raise typer.Exit({"pass": 0, "warn": int(fail_on is FailOn.warn), "fail": 1, "incomplete": 3}[audit.verdict])


def demo(out: OutFolder = Path("demo")) -> None:
    """Copy the loan example into a folder, and audit it there."""
    with progress_bar() as progress:
        from auditkit.audit.demo import copy_example
        from auditkit.audit.run import run

        audit = run(copy_example(out), out, progress=progress)
    print_audit(audit)


def validate(spec: SpecFile, allow_code: AllowCode = False) -> None:
    """Report every problem in a spec, its model and its data, without auditing."""
    from auditkit.audit.prepare import prepare

    study = prepare(spec, allow_code).study
    say(f"{spec} is valid: {len(study.sample):,} rows and {len(study.names)} inputs.")


def schema(of: Annotated[Schema, typer.Argument(help="Which file to describe.")]) -> None:
    """Print the JSON Schema of a spec or of results.json."""
    from auditkit.results.results import Results
    from auditkit.spec.spec import Spec

    described = (Spec if of is Schema.spec else Results).model_json_schema()
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **described}, indent=1))
