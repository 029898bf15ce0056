"""The chapters that explain the model."""

from auditkit.report.chapters.explanations import cases, contributions, curves, drivers, relations, rules

CHAPTERS = (drivers.chapter, curves.chapter, relations.chapter, contributions.chapter, cases.chapter, rules.chapter)
