"""Partial dependence and ICE: the output as one feature is set to each value of a grid, for every row.

It misleads where features move together, because most of the changed rows are then unlike any real one.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, field_validator

from auditkit.data.table import Column
from auditkit.errors import Problem, no_such_input
from auditkit.explainers.binning import name_of
from auditkit.explainers.curves import CurveOptions, Swept, curve_bins, sweep_study
from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study, shared
from auditkit.explainers.surface import surface
from auditkit.options import FeatureName
from auditkit.results.curves import Anchor, Curve, Pdp
from auditkit.statistics import variance

ICE_CURVES = 30
ICE_FEATURES = 16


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
