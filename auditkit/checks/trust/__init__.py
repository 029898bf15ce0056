"""The checks that test whether an explanation can be trusted."""

from auditkit.checks.trust.feature_correlation import FEATURE_CORRELATION
from auditkit.checks.trust.importance_stability import IMPORTANCE_STABILITY
from auditkit.checks.trust.interaction_stability import INTERACTION_STABILITY
from auditkit.checks.trust.lime_fidelity import LIME_FIDELITY
from auditkit.checks.trust.lime_stability import LIME_STABILITY
from auditkit.checks.trust.masked_effects import MASKED_EFFECTS
from auditkit.checks.trust.method_agreement import METHOD_AGREEMENT
from auditkit.checks.trust.shap_additivity import SHAP_ADDITIVITY
from auditkit.checks.trust.shap_convergence import SHAP_CONVERGENCE
from auditkit.checks.trust.sparse_regions import SPARSE_REGIONS
from auditkit.checks.trust.surrogate_fidelity import SURROGATE_FIDELITY

CHECKS = (
    FEATURE_CORRELATION,
    SPARSE_REGIONS,
    MASKED_EFFECTS,
    IMPORTANCE_STABILITY,
    METHOD_AGREEMENT,
    INTERACTION_STABILITY,
    SHAP_ADDITIVITY,
    SHAP_CONVERGENCE,
    LIME_FIDELITY,
    LIME_STABILITY,
    SURROGATE_FIDELITY,
)
