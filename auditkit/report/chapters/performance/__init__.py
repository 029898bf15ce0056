"""The chapters for the checks of how well the model does, and for whom."""

from auditkit.report.blocks import ChapterMaker
from auditkit.report.chapters.performance import accuracy, populations

CHAPTERS: tuple[ChapterMaker, ...] = (accuracy.chapter, populations.drift, populations.groups)
