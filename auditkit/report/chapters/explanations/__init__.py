"""The chapters that explain the model."""

from auditkit.report.chapters.explanations import cases, curves, drivers, relations, rules

CHAPTERS = (drivers.chapter, curves.chapter, relations.chapter, cases.chapter, rules.chapter)
