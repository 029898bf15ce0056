"""Results to one self-contained page."""

import base64
import traceback
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from auditkit.errors import InputError, Problem
from auditkit.narrative import vocabulary
from auditkit.report.chapters.catalogue import chapters
from auditkit.report.charts.svg import to_svg
from auditkit.report.first_page import first_page
from auditkit.resources import bundled
from auditkit.results.results import Results
from auditkit.results.wording import capital

FONTS = (
    ("Inter", 400, "Inter-Regular.otf"),
    ("Inter", 600, "Inter-SemiBold.otf"),
    ("Newsreader", 500, "Newsreader-Medium.ttf"),
)


def template(overrides: Path | None) -> Template:
    """The user's report.html if there is one. It runs in a sandbox, since a spec may come from anyone."""
    own = PrefixLoader({"auditkit": FileSystemLoader(bundled("templates"))})
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([own, FileSystemLoader(overrides)]) if overrides else own,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["words"] = {name: getattr(vocabulary, name) for name in vocabulary.__all__}
    environment.filters |= {"kind": lambda block: type(block).__name__, "capital": capital}
    if overrides and not (overrides / "report.html").is_file():
        remedy = "Start it with {% extends 'auditkit/report.html' %}."
        raise InputError(Problem("The folder holds no report.html.", remedy, field=("report", "templates")))
    try:
        return environment.get_template("report.html" if overrides else "auditkit/report.html")
    except TemplateSyntaxError as error:
        raise InputError(
            Problem(f"The template is not valid: {error.message}", file=error.filename, line=error.lineno)
        ) from None


def to_html(results: Results, overrides: Path | None = None) -> str:
    parts = chapters(results)
    figures = [figure for chapter in parts for figure in chapter.figures()]
    folder = bundled("templates") / "fonts"
    context: dict[str, Any] = {
        "results": results,
        "page_one": first_page(results),
        "chapters": parts,
        "drawn": {figure: Markup(to_svg(figure.chart, str(i))) for i, figure in enumerate(figures)},
        "fonts": [
            (family, weight, base64.b64encode((folder / name).read_bytes()).decode()) for family, weight, name in FONTS
        ],
    }
    page = template(overrides)
    try:
        return page.render(context)
    except Exception as error:
        theirs = [
            f
            for f in traceback.extract_tb(error.__traceback__)
            if overrides and Path(f.filename).is_relative_to(overrides)
        ]
        if not theirs:
            raise
        raise InputError(
            Problem(f"The template failed: {error}.", file=theirs[-1].filename, line=theirs[-1].lineno)
        ) from None
