"""The page as a PDF, through WeasyPrint."""

import contextlib
import io
from types import ModuleType

from auditkit.errors import InputError, Problem

INSTALL_PANGO = (
    "Install it with 'apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0' (Debian, Ubuntu), "
    "'dnf install pango' (Fedora), 'brew install pango' (macOS) or 'conda install -c conda-forge pango' (Windows too). "
    "Or put 'report: {formats: [html]}' in the spec."
)


def load_weasyprint() -> ModuleType:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # It prints advice of its own before it raises.
            import weasyprint
    except OSError:
        cause = "A PDF needs the Pango library, which was not found."
        raise InputError(Problem(cause, INSTALL_PANGO, field=("report", "formats"))) from None
    return weasyprint  # type: ignore[no-any-return]


def to_pdf(html: str) -> bytes:
    weasyprint = load_weasyprint()
    # Everything is inside the page, so nothing may be fetched from the disk or the network.
    fetcher = weasyprint.URLFetcher(allowed_protocols=["data"])
    return bytes(weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf())
