"""Audit a model: explanations, tests of whether to trust them, and a report to sign."""

__version__ = "0.1.0"
