"""The checks that test whether an explanation can be trusted."""

from auditkit.checks.trust.feature_correlation import FEATURE_CORRELATION
from auditkit.checks.trust.importance_stability import IMPORTANCE_STABILITY
from auditkit.checks.trust.lime_fidelity import LIME_FIDELITY
from auditkit.checks.trust.lime_stability import LIME_STABILITY
from auditkit.checks.trust.shap_additivity import SHAP_ADDITIVITY
from auditkit.checks.trust.shap_convergence import SHAP_CONVERGENCE
from auditkit.checks.trust.surrogate_fidelity import SURROGATE_FIDELITY

CHECKS = (
    FEATURE_CORRELATION,
    IMPORTANCE_STABILITY,
    SHAP_ADDITIVITY,
    SHAP_CONVERGENCE,
    LIME_FIDELITY,
    LIME_STABILITY,
    SURROGATE_FIDELITY,
)
