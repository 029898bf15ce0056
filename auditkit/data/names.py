"""Find columns by name."""

from collections import defaultdict
from collections.abc import Sequence

from auditkit.errors import InputError, Problem, suggest


def fold(name: str) -> str:
    """A name without its case and padding. LightGBM stores spaces as underscores, so those count as one."""
    return "_".join(name.casefold().split())


class Header:
    """A table's column names. An exact match wins, and otherwise the only one that is spelled nearly the same."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._folded[fold(name)].append(position)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._folded

    def find(self, name: str) -> int:
        near = self._folded.get(fold(name), [])
        exact = [j for j in near if self.names[j] == name] or [j for j in near if self.names[j].strip() == name]
        found = exact or near
        if not found:
            raise InputError(Problem(f"There is no column '{name}'.", suggest(name, filter(None, self.names))))
        if len(found) > 1:
            rivals = " and ".join(f"'{self.names[j]}' (column {j + 1})" for j in found[:5])
            raise InputError(Problem(f"More than one column could be '{name}': {rivals}.", "Rename all but one."))
        return found[0]

    def find_all(self, names: Sequence[str]) -> list[int]:
        """A column of its own for each name."""
        taken: dict[int, str] = {}
        problems: list[Problem] = []
        for name in names:
            try:
                position = self.find(name)
            except InputError as error:
                problems += error.problems
                continue
            if position in taken:
                cause = f"The column '{self.names[position]}' would be both '{taken[position]}' and '{name}'."
                problems.append(Problem(cause, "Give each input a column with its exact name."))
            taken[position] = name
        if problems:
            raise InputError(*dict.fromkeys(problems))
        return list(taken)
