"""Every check, in the order of the report."""

from auditkit.checks import decisions, inputs, performance, trust

CHECKS = {check.name: check for check in (*inputs.CHECKS, *performance.CHECKS, *decisions.CHECKS, *trust.CHECKS)}
