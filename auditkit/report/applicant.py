"""One applicant on one page."""

from markupsafe import Markup

from auditkit.narrative import applicant as told
from auditkit.report.blocks import Figure
from auditkit.report.charts.bars import Bar, Bars
from auditkit.report.charts.chart import BLUE, ORANGE
from auditkit.report.charts.svg import to_svg
from auditkit.report.html import font_faces, template
from auditkit.report.pdf import to_pdf
from auditkit.results.applicant import Applicant
from auditkit.results.governance import Presentation
from auditkit.results.shap import Case
from auditkit.results.wording import capital


def applicant_page(applicant: Applicant, presentation: Presentation, pdf: bool) -> bytes:
    figures = [_figure(applicant, applicant.case)] if applicant.case else []
    page = template(None).environment.get_template("auditkit/applicant.html")
    html = page.render(
        applicant=applicant,
        told=told,
        figures=figures,
        drawn={figure: Markup(to_svg(figure.chart, "case")) for figure in figures},
        fonts=font_faces(presentation),
        results={"presentation": presentation},  # Where the report's style sheet looks for its colour.
    )
    return to_pdf(html) if pdf else html.encode()


def _figure(applicant: Applicant, case: Case) -> Figure:
    terms, largest = applicant.terms, case.factors[0]
    bars = [
        Bar(f"{terms.label(f.feature)}: {f.value}", f.contribution, colour=ORANGE if f.contribution > 0 else BLUE)
        for f in case.factors
    ]
    verb = "raises" if largest.contribution > 0 else "lowers"
    return Figure(
        f"{capital(terms.label(largest.feature))} {verb} the {terms.output.label} most",
        Bars(bars, f"contribution to the gap ({applicant.scale})"),
        f"SHAP values against the {case.contrast_rows} most similar {case.contrast} {terms.rows}.",
    )
