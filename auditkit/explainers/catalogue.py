"""Every explainer, in the order in which they run."""

from auditkit.explainers.lime import LIME
from auditkit.explainers.pdp import PDP
from auditkit.explainers.permutation import PERMUTATION
from auditkit.explainers.shap import SHAP
from auditkit.explainers.surrogate import SURROGATE

EXPLAINERS = {explainer.name: explainer for explainer in (PERMUTATION, SHAP, PDP, LIME, SURROGATE)}
