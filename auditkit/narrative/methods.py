"""What each explainer is called and how it works."""

from dataclasses import dataclass

from auditkit.results.results import Results
from auditkit.results.shap import Method, Shap


@dataclass(frozen=True)
class ExplainerText:
    plain: str
    """For page one."""
    technical: str
    method: str


EXPLAINERS = {
    "permutation": ExplainerText(
        "Ranking of the inputs",
        "Permutation importance",
        "One input at a time is shuffled among the rows, and the rise in the loss is recorded (Breiman 2001). One "
        "input ranks above another only if it does so in 95% of the runs on resampled rows.",
    ),
    "shap": ExplainerText(
        "Reasons for single cases",
        "SHAP",
        "Each prediction’s gap from a baseline is shared among the inputs by their Shapley values (Lundberg and Lee "
        "2017). An input that is left out takes its values from background rows.",
    ),
    "pdp": ExplainerText(
        "Curves for each input",
        "Partial dependence and ICE",
        "One input is set to each value of a grid for every row, and the outputs are averaged (Friedman 2001). The "
        "curves of single rows are ICE curves (Goldstein and others 2015).",
    ),
    "lime": ExplainerText(
        "Straight lines near single cases",
        "LIME",
        "A sparse linear model is fitted to the model’s outputs near each of a sample of rows (Ribeiro and others "
        "2016). Neighbours are real rows, slightly moved as the data varies, and weighted by Gower’s distance.",
    ),
    "surrogate": ExplainerText(
        "Simple rules",
        "Surrogate tree",
        "A small regression tree is grown on the model’s outputs, best split first. It may cut only at round values, "
        "so the rules printed are the tree that was tested.",
    ),
}
SHAP_METHODS: dict[Method, str] = {
    "interventional_tree": "Exact interventional TreeSHAP",
    "path_dependent_tree": "Exact path-dependent TreeSHAP",
    "linear": "Exact Shapley values of a linear model",
    "enumeration": "Exact Shapley values, from every coalition,",
    "kernel": "KernelSHAP with paired sampling",
}


def shap_basis(results: Results, shap: Shap) -> str:
    return (
        f"{SHAP_METHODS[shap.method]} for {shap.rows:,} {results.terms.rows} against a background of "
        f"{shap.background_rows:,}. Scale: {shap.scale}, for the {results.terms.output.label}."
    )
