"""The chapters for the checks of single decisions: their reasons, their direction and their steadiness."""

from auditkit.report.blocks import ChapterMaker
from auditkit.report.chapters.decisions import behaviour, reasons

CHAPTERS: tuple[ChapterMaker, ...] = (reasons.chapter, behaviour.chapter)
