"""The checks of how well the model does, and for whom."""

from auditkit.checks.check import Check
from auditkit.checks.performance.adverse_impact import ADVERSE_IMPACT
from auditkit.checks.performance.calibration import CALIBRATION
from auditkit.checks.performance.challenger import CHALLENGER
from auditkit.checks.performance.discrimination import DISCRIMINATION
from auditkit.checks.performance.drift import DRIFT
from auditkit.checks.performance.proxies import PROXIES
from auditkit.checks.performance.weak_segments import WEAK_SEGMENTS

CHECKS: tuple[Check, ...] = (DISCRIMINATION, CALIBRATION, WEAK_SEGMENTS, CHALLENGER, DRIFT, ADVERSE_IMPACT, PROXIES)
