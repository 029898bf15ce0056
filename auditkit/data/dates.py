"""The labels of a period column to ISO text, which sorts in order of time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from auditkit.errors import InputError, Problem

TIME_OF_DAY = r"(?i)([T ]\d\d?|:\d\d):\d\d(:\d\d)?(\.\d+)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?(\d\d)?)?$"
MONTHS = "january february march april may june july august september october november december"
YEAR, MONTH, DAY, NAME = r"(?P<y>\d{4}|\d\d)", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)", r"(?P<name>[a-z]{3,9})"
FULL_YEAR = r"(?P<y>(19|2\d)\d\d)"
CERTAIN = (
    f"{FULL_YEAR} (m )?{MONTH}( {DAY})?",
    f"{FULL_YEAR} {NAME}( {DAY})?",
    f"{MONTH} {FULL_YEAR}",
    f"({DAY} )?{NAME} {YEAR}",
    f"{NAME} {DAY} {YEAR}",
    f"{FULL_YEAR} (?P<part>[qh]) (?P<n>[1-4])",
    f"(?P<part>[qh]) (?P<n>[1-4]) {YEAR}",
    f"(?P<n>[1-4]) (?P<part>[qh]) {YEAR}",
)
ORDERS = {"day-first": f"{DAY} {MONTH} {YEAR}", "month-first": f"{MONTH} {DAY} {YEAR}"}


def iso_date(text: str, order: str) -> str | None:
    """A day, a month, a quarter or a half-year, or None if the text is none of them."""
    parts = " ".join(re.findall(r"\d+|[^\W\d_]+", text[:60].casefold()))
    match = next(filter(None, (re.fullmatch(form, parts) for form in (*CERTAIN, ORDERS[order]))), None)
    if match is None:
        return None
    found = match.groupdict()
    year = int(found["y"])
    year += 0 if year > 99 else 2000 if year < 69 else 1900
    if found.get("part"):
        return f"{year}-{found['part'].upper()}{found['n']}"
    named = (n for n, month in enumerate(MONTHS.split(), 1) if month.startswith(found["name"]))
    with suppress(ValueError):
        day = date(year, int(found.get("m") or next(named, 0)), int(found.get("d") or 1)).isoformat()
        return day if found.get("d") else day[:7]
    return None


def iso_dates(name: str, texts: Sequence[str], order: str | None) -> dict[str, str | None]:
    """Each text under the order of day and month that fits the most of them."""
    readings = [{text: iso_date(text, way) for text in texts} for way in ([order] if order else ORDERS)]
    best, *rivals = sorted(readings, key=lambda reading: list(reading.values()).count(None))
    for rival in rivals:
        if rival != best and all(rival.values()):
            text = min(text for text in texts if rival[text] != best[text])
            cause = f"In '{name}', '{text}' could be {best[text]} or {rival[text]}."
            raise InputError(Problem(cause, "Set data.dates to day-first or month-first."))
    return best
