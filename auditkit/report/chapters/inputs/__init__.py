"""The chapters for the checks on what goes in: the data, and whether this is the right model."""

from auditkit.report.blocks import ChapterMaker
from auditkit.report.chapters.inputs import soundness

CHAPTERS: tuple[ChapterMaker, ...] = (soundness.chapter,)
