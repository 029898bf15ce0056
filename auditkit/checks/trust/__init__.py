"""The checks that test whether an explanation can be trusted."""

from auditkit.checks.trust.feature_correlation import FEATURE_CORRELATION
from auditkit.checks.trust.importance_stability import IMPORTANCE_STABILITY
from auditkit.checks.trust.surrogate_fidelity import SURROGATE_FIDELITY

CHECKS = (FEATURE_CORRELATION, IMPORTANCE_STABILITY, SURROGATE_FIDELITY)
