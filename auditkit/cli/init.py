"""The command that writes a first spec."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from auditkit.cli.auditing import AllowCode
from auditkit.cli.guard import guarded
from auditkit.cli.terminal import say


def init(
    data: Annotated[str, typer.Option(metavar="FILE", help="The rows to audit.")],
    model: Annotated[
        str | None, typer.Option(metavar="PATH", help="The model's file or folder, or scoring.py:predict.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The outcomes.")] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The outcome to audit, unless the labels are 0 and 1.")
    ] = None,
    score: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Production scores. Without --model, they are audited alone.")
    ] = None,
    identifier: Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="What identifies a row.")] = None,
    reference: Annotated[str | None, typer.Option(metavar="FILE", help="The development sample.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="Any other model or data field, such as data.sheet=Loans."),
    ] = None,
    allow_code: AllowCode = False,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The spec to write.")] = Path("audit.yaml"),
) -> None:
    """Read a model and a table, and write a commented spec that runs as it stands."""
    from auditkit.audit.starter import write_starter

    columns = {"target": target, "positive": positive, "id": identifier, "score": score}
    fields = {"path": data, "reference": reference, **columns}
    given = {name: value for name, value in fields.items() if value is not None}
    with guarded():
        files = write_starter(out, model, given, settings or [], allow_code)
    for file in files:
        say(f"Wrote {file}")
    say(f"Next: auditkit run {shlex.quote(str(out))}{' --allow-code' if allow_code else ''}")
