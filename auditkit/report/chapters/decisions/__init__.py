"""The chapters for the checks of single decisions: their reasons, their direction and their steadiness."""

from auditkit.report.blocks import ChapterMaker

CHAPTERS: tuple[ChapterMaker, ...] = ()
