"""The checks of single decisions: their reasons, their direction and their steadiness."""

from auditkit.checks.check import Check

CHECKS: tuple[Check, ...] = ()
