"""The chapters for the checks of how well the model does, and for whom."""

from auditkit.report.blocks import ChapterMaker

CHAPTERS: tuple[ChapterMaker, ...] = ()
