"""Partial dependence and ICE: the output as one feature is set to each value of a grid, for every row.

It misleads where features move together, because most of the changed rows are then unlike any real one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field, field_validator

from auditkit.arrays import Floats, Ints
from auditkit.data.table import Column, Table
from auditkit.errors import Problem, no_such_input
from auditkit.explainers.binning import FEWEST, Bins, cross_totals, feature_bins, name_of
from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study, shared
from auditkit.models.model import Model, Question
from auditkit.options import FeatureName, Options
from auditkit.results.pdp import Anchor, Curve, Pdp, Surface
from auditkit.statistics import variance

SURFACE_ROWS = 1000
SURFACE_BINS = 6
SINGLE_ROWS = 500
"""How many single rows' curves the checks get to see."""
ICE_CURVES = 30
ICE_FEATURES = 16


class CurveOptions(Options):
    features: list[FeatureName] | None = Field(None, min_length=1)
    """Left out: every input."""
    points: int = Field(20, ge=2, le=200)
    """The most values at which a curve is computed."""


class PdpOptions(CurveOptions):
    pairs: list[tuple[FeatureName, FeatureName]] = Field(default_factory=list)
    """Pairs of inputs to change together."""
    centre: dict[str, float | str] = Field(default_factory=dict)
    """For any input, the value at which its ICE curves meet. Left out: each curve is centred on its own mean."""

    @field_validator("pairs")
    @classmethod
    def _two_inputs(cls, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if any(first == second for first, second in pairs):
            raise ValueError("A pair needs two different inputs.")
        return pairs


@dataclass(frozen=True, eq=False)
class Sweep:
    average: Floats
    ice: Floats
    """A curve for each of the rows that were to be kept."""


def sweep(model: Model, table: Table, grids: Mapping[int, Floats], weights: Floats, keep: Ints) -> dict[int, Sweep]:
    """Each feature's average over all the rows, and the single curves of the rows in `keep`, which rises."""
    questions = [Question((feature,), grid[:, None]) for feature, grid in grids.items()]
    sweeps = [Sweep(np.zeros(q.width), np.empty((len(keep), q.width))) for q in questions]
    shares = weights / weights.sum()
    for answer in model.what_if(table, questions):
        into = sweeps[answer.question]
        into.average[:] += shares[answer.rows] @ answer.scores
        first, last = np.searchsorted(keep, [answer.rows.start, answer.rows.stop])
        all_kept = last - first == len(answer.scores)
        into.ice[first:last] = answer.scores if all_kept else answer.scores[keep[first:last] - answer.rows.start]
    return dict(zip(grids, sweeps, strict=True))


def joint_average(model: Model, table: Table, grids: Mapping[int, Floats], weights: Floats) -> Floats:
    """The average over the rows at every combination of the grids' values, with an axis for each feature."""
    mesh = np.stack(np.meshgrid(*grids.values(), indexing="ij"), axis=-1)
    answers = model.what_if(table, [Question(tuple(grids), mesh.reshape(-1, len(grids)))])
    totals = np.sum([weights[answer.rows] @ answer.scores for answer in answers], axis=0)
    return np.asarray(totals / weights.sum()).reshape(mesh.shape[:-1])


def observed_grid(column: Column, values: Floats, points: int) -> Floats:
    """Up to `points` quantities that occur, spread by rank, and then each category, special code and missing."""
    distinct = np.unique(values)
    quantity = column.is_quantity(distinct)
    grid = distinct[quantity]
    if len(grid) > points:
        grid = grid[np.linspace(0, len(grid) - 1, points).round().astype(int)]
    return np.concatenate([grid, distinct[~quantity]])


def curve_bins(study: Study, options: CurveOptions) -> tuple[dict[int, Bins], list[str]]:
    """The bins of each feature that was asked for and can have a curve, and the names of those that cannot."""
    asked = {name: study.names.index(name) for name in options.features or study.names}
    bins = {j: found for j in asked.values() if len(found := feature_bins(study, j, options.points)) > 1}
    return bins, [name for name, j in asked.items() if j not in bins]


@dataclass(frozen=True, eq=False)
class Swept:
    rows: Ints
    singles: Ints
    """The rows whose own curves are kept."""
    sweeps: dict[int, Sweep]


def sweep_study(study: Study, grids: Mapping[int, Floats], most: int | None = None) -> Swept:
    rows = study.some_rows("pdp", min(most or len(study.sample), study.afford(sum(map(len, grids.values())))))
    rows = study.in_quick_order(rows)
    keep = np.sort(study.rng("ice").choice(len(rows), min(SINGLE_ROWS, len(rows)), replace=False))
    sweeps = sweep(study.model, study.sample.table.take(rows), grids, study.sample.weights[rows], keep)
    return Swept(rows, rows[keep], sweeps)


@shared
def swept(study: Study) -> Swept:
    """At each bin's typical value, and then at the feature's anchor if it has one."""
    bins, _ = curve_bins(study, study.options(PdpOptions))
    anchors = {j: [value] for j, value in _anchors(study).items()}
    return sweep_study(study, {j: np.append(b.typical, anchors.get(j, [])) for j, b in bins.items()})


def _anchor(column: Column, given: float | str) -> float | None:
    levels = [str(level) for level in column.levels or ()]
    if str(given) in levels:
        return levels.index(str(given))
    try:
        value = float(given)
    except ValueError:
        return None
    if column.levels is not None:
        return column.levels.index(value) if value in column.levels else None
    return value if np.isfinite(value) else None


def centre_problems(study: Study) -> Iterator[Problem]:
    columns = {column.name: column for column in study.sample.table.columns}
    for name, given in study.options(PdpOptions).centre.items():
        field = ("explainers", "pdp", "centre", name)
        if name not in columns:
            yield no_such_input(name, columns, field)
        elif _anchor(columns[name], given) is None:
            kind = "one of its categories" if columns[name].is_category else "a number"
            yield Problem(f"'{name}' cannot take the value '{given}'.", f"Give {kind}.", field=field)


def _anchors(study: Study) -> dict[int, float]:
    given = {study.names.index(name): value for name, value in study.options(PdpOptions).centre.items()}
    return {j: at for j, value in given.items() if (at := _anchor(study.sample.table.columns[j], value)) is not None}


@shared
def surface(study: Study, a: int, b: int, points: int = SURFACE_BINS) -> Surface | None:
    """The partial dependence on two features at once. None if either has under two bins."""
    first, second = feature_bins(study, a, points), feature_bins(study, b, points)
    if min(len(first), len(second)) < 2:
        return None
    sample = study.sample.take(
        study.some_rows("surface", min(SURFACE_ROWS, study.afford(4 * len(first) * len(second))))
    )
    return Surface(
        features=(study.names[a], study.names[b]),
        labels=(list(first.labels), list(second.labels)),
        values=joint_average(study.model, sample.table, {a: first.typical, b: second.typical}, sample.weights).tolist(),
        thin=(cross_totals(first, second, np.sign(study.sample.weights)) < FEWEST).tolist(),
        rows=len(sample),
    )


def summarise(study: Study) -> Pdp:
    options, found, anchors = study.options(PdpOptions), swept(study), _anchors(study)
    bins, skipped = curve_bins(study, options)
    averages = {j: found.sweeps[j].average[: len(bins[j])] for j in bins}
    shown = study.rng("shown").permutation(len(found.singles))[:ICE_CURVES]
    curves = []
    for place, j in enumerate(sorted(bins, key=lambda j: -variance(averages[j], bins[j].shares))):
        name, anchor = study.names[j], None
        ice = found.sweeps[j].ice[shown if place < ICE_FEATURES or j in anchors else shown[:0]]
        if j in anchors:
            label = name_of(study.sample.table.columns[j], anchors[j], study.settings.feature(name))
            anchor = Anchor(label=label, average=found.sweeps[j].average[-1])
        centred = ice[:, :-1] - ice[:, -1:] if anchor else ice - (ice @ bins[j].shares)[:, None]
        # Sorted, so that one row's curves cannot be lined up across features.
        singles, average = sorted(centred.tolist()), averages[j].tolist()
        curves.append(Curve(feature=name, points=bins[j].points(), average=average, centred_ice=singles, anchor=anchor))
    pairs = [surface(study, study.names.index(a), study.names.index(b)) for a, b in dict.fromkeys(options.pairs)]
    return Pdp(rows=len(found.rows), curves=curves, skipped=skipped, pairs=[pair for pair in pairs if pair])


PDP = Explainer("pdp", PdpOptions, summarise, problems=centre_problems)
