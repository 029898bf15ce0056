"""Permutation importance, summarised."""

from typing import Literal

from auditkit.results.explanation import Explanation
from auditkit.results.record import Estimate, Record

Loss = Literal["log_loss", "squared_error", "prediction_change"]


class Importance(Record):
    feature: str
    rise: Estimate
    """The mean rise in the loss, and the range of 95% of the runs on resampled rows."""
    ranks: tuple[int, int]
    """The best and the worst rank that the evidence allows."""
    tier: int
    """Every feature clearly outweighs all those in later tiers. No order is claimed within a tier."""


class Permutation(Explanation):
    loss: Loss
    repeats: int
    features: list[Importance]
    """By falling mean."""
