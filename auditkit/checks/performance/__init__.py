"""The checks of how well the model does, and for whom."""

from auditkit.checks.check import Check

CHECKS: tuple[Check, ...] = ()
