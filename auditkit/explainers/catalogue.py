"""Every explainer, in the order in which they run."""

from auditkit.explainers.ale import ALE
from auditkit.explainers.interactions import INTERACTIONS
from auditkit.explainers.lime import LIME
from auditkit.explainers.native import NATIVE_IMPORTANCE
from auditkit.explainers.pdp import PDP
from auditkit.explainers.permutation import PERMUTATION
from auditkit.explainers.shap import SHAP
from auditkit.explainers.surrogate import SURROGATE

EXPLAINERS = {
    explainer.name: explainer
    for explainer in (PERMUTATION, SHAP, NATIVE_IMPORTANCE, PDP, ALE, INTERACTIONS, LIME, SURROGATE)
}
