"""The surrogate tree, summarised."""

from auditkit.results.explanation import Explanation
from auditkit.results.record import Real, Record


class Condition(Record):
    feature: str
    values: str
    """Such as "under 5 years" or "rent or other"."""


class Node(Record):
    conditions: list[Condition]
    """All that holds for the rows here, one entry a feature. The split that led here is last."""
    prediction: Real
    share: Real
    children: list["Node"] = []

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class Surrogate(Explanation):
    tree: Node
    fit: Real | None
    """R² against the model on the tree's own rows, which flatters it. None if the model's output is constant."""
