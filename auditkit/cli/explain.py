"""The command that explains real rows."""

from pathlib import Path
from typing import Annotated

import typer

from auditkit.cli.auditing import AllowCode, SpecFile
from auditkit.cli.terminal import progress_bar, say


def explain(
    spec: SpecFile,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="A .csv or .parquet file.")],
    allow_code: AllowCode = False,
) -> None:
    """Write every row's SHAP values and decline reasons."""
    with progress_bar() as progress:
        from auditkit.audit.explain.command import explain_all
        from auditkit.results.reasons import BASELINES
        from auditkit.results.wording import counted

        written = explain_all(spec, out, allow_code=allow_code, progress=progress)
    for note in written.notes:
        say(note)
    say(f"The scale of the baseline and the SHAP values is: {written.explainer.scale}.")
    if reasoner := written.explainer.reasoner:
        say(f"Reasons compare each decline with {BASELINES[reasoner.baseline]}.")
    else:
        say("There are no reasons, since the spec gives no cut-off (decision).")
    say(f"Wrote {counted(written.rows, 'row')} to {out}")
