"""The groups of each protected attribute, and the one that the others are compared with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auditkit.arrays import Ints, totals
from auditkit.data.levels import meaning
from auditkit.errors import Problem, suggest
from auditkit.explainers.binning import bin_column
from auditkit.explainers.study import Study, shared
from auditkit.results.counts import FEWEST
from auditkit.results.explanation import MISSING, OTHER

MOST_GROUPS, MOST_CODES = 100, 12


@dataclass(frozen=True, eq=False)
class Groups:
    name: str
    codes: Ints
    """Each row's group, or -1 if it has no weight or its group is too small to show."""
    labels: tuple[str, ...]
    reference: int | None

    @property
    def others(self) -> list[int]:
        return [] if self.reference is None else [i for i in range(len(self.labels)) if i != self.reference]


@shared
def groups_of(study: Study, name: str) -> Groups:
    (column, values), weights = study.extra(name), study.sample.weights
    options, wording = study.settings.protected[name], study.settings.feature(name)
    quantity = column.is_quantity(values)
    if options.bands and not column.is_category:
        # Each band becomes a code of its own, so that a small one is hidden like any rare category.
        edges = np.unique(options.bands)
        ranges = replace(bin_column(column, values[:1], np.ones(1), wording), edges=edges, ranges=len(edges) + 1)
        starts = np.append(edges[0] - 0.5, edges)
        values = np.where(quantity, starts[np.searchsorted(edges, values, "right")], values)
        names = {float(start): ranges.describe([i]) for i, start in enumerate(starts)}
        wording = wording.model_copy(update={"special": wording.special | names})
    distinct = np.unique(values[quantity])
    if options.bands or len(distinct) <= MOST_CODES:
        column = replace(column, special=(*column.special, *distinct))
    bins = bin_column(column, values, weights, wording, 4, MOST_GROUPS)
    codes = np.where(weights > 0, bins.codes, -1)
    if options.reference is None:
        return Groups(name, codes, bins.labels, _best_off(study, codes, bins.labels))
    wanted = meaning(options.reference)
    for i, label in enumerate(bins.labels):
        raw = bins.typical[i]
        spellings = [label]
        if label not in {OTHER, MISSING} and i >= bins.ranges and not options.bands:
            spellings.append(str(column.levels[int(raw)] if column.levels else raw))
        if wanted in map(meaning, spellings):
            return Groups(name, codes, bins.labels, i)
    return Groups(name, codes, bins.labels, None)


def _best_off(study: Study, codes: Ints, labels: tuple[str, ...]) -> int | None:
    """Among the large groups, the one that fares best. The largest could itself be the one at a disadvantage."""
    if not labels:
        return None
    weights, decides = study.sample.weights, study.terms.output.cut_off is not None
    harm = study.declined(study.scores) if decides else study.adverse_sign * study.scores
    mass, harms = (totals(codes, part, len(labels)) for part in (weights, weights * harm))
    large = np.flatnonzero(mass >= min(mass.sum() / 10, mass.max()))
    return int(min(large, key=lambda i: (labels[i] in {OTHER, MISSING}, harms[i] / mass[i])))


def all_groups(study: Study) -> list[Groups]:
    return [groups_of(study, name) for name in study.settings.protected]


def group_problems(study: Study) -> Iterator[Problem]:
    for name, options in study.settings.protected.items():
        groups, field = groups_of(study, name), ("protected", name)
        if options.bands and study.extra(name)[0].is_category:
            yield Problem(f"'{name}' does not hold numbers.", "Remove 'bands'.", field=(*field, "bands"))
        if options.reference is not None and groups.reference is None:
            cause = f"No group of {FEWEST} or more rows in '{name}' is '{options.reference}'."
            yield Problem(cause, suggest(options.reference, groups.labels), field=(*field, "reference"))
