"""The lower half of a symmetric matrix, in coloured cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from auditkit.report.charts.chart import (
    BLUE,
    FULL,
    INK,
    MUTED,
    PALE_BLUE,
    Chart,
    label_rows,
)
from auditkit.results.wording import fixed

WRITTEN_FROM = 0.3


@dataclass(frozen=True)
class Matrix(Chart):
    labels: Sequence[str]
    values: Sequence[Sequence[float]]
    what: str

    @property
    def size(self) -> tuple[float, float]:
        return FULL, 22 + 13 * len(self.labels)

    @property
    def alt(self) -> str:
        value, a, b = max((self.values[a][b], a, b) for a in range(len(self.labels)) for b in range(a))
        pair = f"{self.labels[a]} and {self.labels[b]}"
        return f"Grid of the {self.what} of each pair. The largest is {fixed(value)}, for {pair}."

    def draw(self, figure: Figure) -> None:
        count = len(self.labels)
        axes = label_rows(figure, [f"{label}  {i + 1}" for i, label in enumerate(self.labels)], bottom=16)
        colours = LinearSegmentedColormap.from_list("", ["#f4f7fa", PALE_BLUE, BLUE])
        for column, row in combinations(range(count), 2):
            value = self.values[row][column]
            corners = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) * 0.47 + [[column], [row]]
            axes.fill(*corners, color=colours(value), linewidth=0, clip_on=False)
            if value >= WRITTEN_FROM:
                axes.text(
                    column, row, fixed(value), ha="center", va="center", size=7, color="white" if value > 0.72 else INK
                )
        axes.set_xticks(range(count - 1), [str(i + 1) for i in range(count - 1)], color=MUTED)
        axes.set_xlim(-0.5, max(count, 8) - 1.5)
        axes.spines["bottom"].set_visible(False)
