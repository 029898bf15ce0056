"""The checks on what goes in: the data, and whether this is the right model."""

from auditkit.checks.check import Check

CHECKS: tuple[Check, ...] = ()
