"""Printing. Users' text is never read as markup or as an escape sequence."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from auditkit.audit.run import Audit

COLOURS = {
    "pass": "green",
    "warn": "yellow",
    "inconclusive": "yellow",
    "incomplete": "yellow",
    "fail": "red",
    "error": "red",
}


def printable(text: str) -> str:
    """One line, without control characters, in what the stream can encode."""
    encoding = sys.stdout.encoding or "utf-8"
    return (
        re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)
        .encode(encoding, "replace")
        .decode(encoding)
    )


def say(text: str = "", mark: str = "") -> None:
    """A line, led by a status or a verdict in its colour."""
    typer.echo((typer.style(f"{mark:<13}", fg=COLOURS.get(mark), bold=True) if mark else "") + printable(text))


def complain(text: str) -> None:
    typer.echo(f"{typer.style('error:', fg='red', bold=True)} {printable(text)}", err=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """On a terminal only. In a pipe it prints nothing."""
    if not sys.stderr.isatty():
        yield lambda step, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, done: bar.update(task, description=printable(step), completed=done, refresh=True)


def print_audit(audit: "Audit") -> None:
    from auditkit.narrative.summary import tally, verdict_line
    from auditkit.results.findings import open_findings

    say(f"Verdict: {audit.verdict}. {verdict_line(audit.results)}. {tally(audit.results)}")
    if raised := open_findings(audit.findings):
        say()
        for finding in raised:
            say(f"{finding.id}: {finding.message}", finding.status)
    say()
    for file in audit.files:
        say(f"Wrote {file}")
