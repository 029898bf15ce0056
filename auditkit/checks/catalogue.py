"""Every check, in the order of the report."""

from auditkit.checks import trust

CHECKS = {check.name: check for check in trust.CHECKS}
