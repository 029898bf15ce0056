"""The chapters that explain the model."""

from auditkit.report.chapters.explanations import (
    cases,
    contributions,
    curves,
    drivers,
    interactions,
    readable,
    relations,
    rules,
)

CHAPTERS = (
    drivers.chapter,
    curves.chapter,
    interactions.chapter,
    relations.chapter,
    contributions.chapter,
    cases.chapter,
    readable.chapter,
    rules.chapter,
)
