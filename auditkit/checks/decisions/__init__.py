"""The checks of single decisions: their reasons, their direction and their steadiness."""

from auditkit.checks.check import Check
from auditkit.checks.decisions.monotonicity import MONOTONICITY
from auditkit.checks.decisions.protected_inputs import PROTECTED_INPUTS
from auditkit.checks.decisions.reason_codes import REASON_CODES
from auditkit.checks.decisions.robustness import ROBUSTNESS

CHECKS: tuple[Check, ...] = (REASON_CODES, MONOTONICITY, ROBUSTNESS, PROTECTED_INPUTS)
