"""Results to the files of an audit."""

from collections.abc import Collection
from pathlib import Path

from auditkit.errors import InputError, Problem
from auditkit.report.html import template, to_html
from auditkit.report.pdf import load_weasyprint, to_pdf
from auditkit.results.results import Results


def report_problems(formats: Collection[str], overrides: Path | None) -> list[Problem]:
    """What would stop the report, found before any computing."""
    try:
        if "pdf" in formats:
            load_weasyprint()
        if overrides:
            template(overrides)
    except InputError as error:
        return list(error.problems)
    return []


def render(results: Results, formats: Collection[str], overrides: Path | None) -> dict[str, bytes]:
    files = {}
    if formats:
        html = to_html(results, overrides)
        if "html" in formats:
            files["report.html"] = html.encode()
        if "pdf" in formats:
            files["report.pdf"] = to_pdf(html)
    return files | {"results.json": f"{results.model_dump_json(indent=1)}\n".encode()}
