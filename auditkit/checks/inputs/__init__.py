"""The checks on what goes in: the data, and whether this is the right model."""

from auditkit.checks.check import Check
from auditkit.checks.inputs.data_quality import DATA_QUALITY
from auditkit.checks.inputs.score_reconciliation import SCORE_RECONCILIATION

CHECKS: tuple[Check, ...] = (SCORE_RECONCILIATION, DATA_QUALITY)
