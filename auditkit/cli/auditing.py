"""The commands that make an audit."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from auditkit.cli.guard import reporting
from auditkit.cli.terminal import emit, print_audit, say

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML spec.", show_default=False)]
OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the reports.")]
AllowCode = Annotated[bool, typer.Option("--allow-code", help="Load pickles and callables, which can run any code.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Call the model on a Dask cluster: its scheduler, or 'local'.")
]
PolicyFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The required checks, their limits, and waivers.")
]


class FailOn(StrEnum):
    fail = "fail"
    warn = "warn"


class Schema(StrEnum):
    spec = "spec"
    policy = "policy"
    results = "results"


def run(
    spec: SpecFile,
    out: OutFolder = Path("audit"),
    policy: PolicyFile = None,
    allow_code: AllowCode = False,
    scheduler: Scheduler = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print results.json, and nothing else.")] = False,
    fail_on: Annotated[FailOn, typer.Option(help="The mildest verdict that exits 1.")] = FailOn.fail,
) -> None:
    """Audit what a spec names, and write the reports."""
    with reporting() as progress:
        from auditkit.audit.run import run
        from auditkit.results.findings import open_findings

        audit = run(spec, out, policy=policy, allow_code=allow_code, scheduler=scheduler, progress=progress)
    if as_json:
        emit(audit.stored.raw)
    else:
        print_audit(audit)
    strict = fail_on is FailOn.warn and any(not finding.waiver for finding in open_findings(audit.findings))
    raise typer.Exit({"pass": 0, "warn": int(strict), "fail": 1, "incomplete": 3}[audit.verdict])


def demo(out: OutFolder = Path("demo")) -> None:
    """Copy the loan example into a folder, and audit it there."""
    with reporting() as progress:
        from auditkit.audit.demo import copy_example
        from auditkit.audit.run import run

        audit = run(copy_example(out), out, progress=progress)
    print_audit(audit)


def validate(spec: SpecFile, policy: PolicyFile = None, allow_code: AllowCode = False) -> None:
    """Report every problem in a spec, its model and its data, without auditing."""
    with reporting():
        from auditkit.audit.plan import plan

        planned = plan(spec, policy, allow_code)
    for note in planned.overruled:
        say(note, "note")
    study = planned.prepared.study
    say(f"{spec} is valid: {len(study.sample):,} rows and {len(study.names)} inputs.")


def schema(of: Annotated[Schema, typer.Argument(help="Which file to describe.")]) -> None:
    """Print the JSON Schema of a spec, a policy or results.json."""
    from auditkit.options import json_schema
    from auditkit.results.results import Results
    from auditkit.spec.policy import PolicyOptions
    from auditkit.spec.spec import Spec

    print(json_schema(Spec if of is Schema.spec else PolicyOptions if of is Schema.policy else Results))
