"""The spec, assembled from the options that each part declares."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model

from auditkit.checks.catalogue import CHECKS
from auditkit.data.options import DataOptions
from auditkit.explainers.catalogue import EXPLAINERS
from auditkit.explainers.settings import Settings
from auditkit.models.options import ModelOptions
from auditkit.options import Options


class ReportOptions(Options):
    formats: list[Literal["html", "pdf"]] = Field(default=["html", "pdf"])
    """results.json is always written."""
    templates: str | None = None
    """A folder whose report.html extends `auditkit/report.html` and replaces some of its blocks."""
    rows_are: str | None = None
    """What the rows are, in the plural. Left out: "applicants" where there is a cut-off, and "rows" otherwise."""


class Choice(Options):
    """A block with a key for each part that is to run."""

    def named(self) -> dict[str, Any]:
        return {name: options for name, options in self if name in self.model_fields_set}


def _choice(title: str, options: Mapping[str, type[Options]]) -> type[Choice]:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in options.items()}
    return create_model(title, __base__=Choice, **fields)


if TYPE_CHECKING:
    Explainers = Choice
    Checks = Choice
else:
    Explainers = _choice("Explainers", {name: explainer.options for name, explainer in EXPLAINERS.items()})
    Checks = _choice("Checks", {name: check.spec_options for name, check in CHECKS.items()})


class Spec(Settings):
    """An audit's model, data and checks. Paths are relative to the spec's file."""

    title: str = "Model audit"
    model: ModelOptions | None = None
    """Left out, `data.score` is audited alone."""
    data: DataOptions
    explainers: Explainers | None = None
    """Left out: all that the inputs allow. `{}`: only those that the checks need."""
    checks: Checks | None = None
    """Left out: all that the inputs allow."""
    report: ReportOptions = ReportOptions()
