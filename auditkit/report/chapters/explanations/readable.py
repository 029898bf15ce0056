"""The model itself, where it is simple enough to print. The chapter on rules says so where it is not."""

from collections.abc import Iterator

from auditkit.report.blocks import Block, Chapter, Text
from auditkit.report.chapters.explanations.simple_models import formula_table, tree_blocks
from auditkit.results.results import Results
from auditkit.results.surrogate import Readability


def chapter(results: Results) -> Chapter:
    found = results.explanations.surrogate and results.explanations.surrogate.readability
    return Chapter("readable", "Is the model readable in itself?", list(_blocks(results, found)) if found else [])


def _blocks(results: Results, found: Readability) -> Iterator[Block]:
    terms = results.terms
    tested = f"This holds for each of the {found.rows:,} {terms.rows} on which it was tested."
    if found.kind == "additive":
        yield Text(
            f"Largely, yes. In {found.scale}, it is a sum of one curve for each input, as a scorecard is.", "lead"
        )
        yield Text(f"No input’s effect depends on another, so the curves are the whole model. {tested}")
    if found.formula:
        yield Text(f"Yes. In {found.scale} it is linear, and these are its coefficients.", "lead")
        yield Text(
            f"{tested} They are per unit of the raw inputs, whatever scaling lies between. Each category is compared "
            "with the commonest."
            + " Categories, codes and gaps that under ten of them have are left out."
            * found.abridged
        )
        yield formula_table("coefficients", found.formula, terms, 5)
    if found.tree:
        yield Text("Yes. It is one small tree, and this is the tree itself.", "lead")
        origin = f"Shares are of {found.rows:,} {terms.rows}." + found.abridged * (
            " A split that sets apart under ten of them, or is no cut of a raw input, is left out, and its mean shown."
        )
        yield from tree_blocks(found.tree, terms, origin, None, "own_rules")
