"""Findings about one to nine rows, which are raised like any other and do not say how many."""

from dataclasses import replace

from auditkit.checks.check import Reading
from auditkit.results.counts import FEWEST
from auditkit.results.findings import Limits, status_of


def rounded_up(reading: Reading, limits: Limits) -> Reading:
    """With the value that nine rows would give, unless that would change its status."""
    measure, value = reading.measure, reading.value or 0
    most = FEWEST - 1 if measure.form == "count" else min(1, (FEWEST - 1) / reading.rows)
    if most < value or status_of(most, None, limits, measure.worse) != status_of(value, None, limits, measure.worse):
        return reading
    return replace(reading, value=most, message=f"{reading.message} The value is rounded up to that of nine rows.")
