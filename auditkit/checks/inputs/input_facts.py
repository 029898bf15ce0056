"""What each input's values look like, and which of its oddities are more than chance would give."""

import math
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats
from auditkit.checks.inputs.sentinels import sentinels_among
from auditkit.explainers.binning import FEWEST
from auditkit.explainers.study import Study
from auditkit.results.inputs import InputFacts
from auditkit.statistics import effective_rows, mean

SIGMAS = 4
"""How far beyond chance a share has to be. Hundreds of inputs may be tested, and none should be raised by luck."""
RARE = 1e-5
"""The same, as a probability."""
FEWEST_FOR_CONSTANT = 30


@dataclass(frozen=True)
class Examined:
    facts: InputFacts
    by_chance: frozenset[str]
    """The measures whose value clean data could give."""
    codes: tuple[float, ...]
    """The sentinels that enough rows share for them to be named."""
    known_to: str
    """What the categories were looked up in."""


def examine_input(study: Study, j: int) -> Examined:
    column, weights = study.sample.table.columns[j], study.sample.weights
    values = np.ascontiguousarray(study.sample.table.values[:, j])
    earlier = None if study.reference is None else np.ascontiguousarray(study.reference.table.values[:, j])
    rows, blank = effective_rows(weights), np.isnan(values)
    facts: dict[str, float] = {"missing": mean(blank.astype(float), weights)}
    chance: dict[str, bool] = {}
    codes: tuple[float, ...] = ()
    levels = len(study.loaded.inputs[j].levels) if study.loaded and study.loaded.inputs else 0

    if study.reference is not None and earlier is not None:
        before = facts["reference_missing"] = mean(np.isnan(earlier).astype(float), study.reference.weights)
        pooled = (facts["missing"] + before) / 2
        variance = pooled * max(0, 1 - pooled) * (1 / rows + 1 / effective_rows(study.reference.weights))
        chance["missing_rise"] = facts["missing"] - before <= SIGMAS * math.sqrt(variance)
    if len(values) >= FEWEST_FOR_CONSTANT:
        facts["constant"] = bool((values == values[0]).all())
        # A rare flag may happen to be off in every audit row.
        if facts["constant"] and earlier is not None and (others := int(np.sum(earlier != values[0]))):
            chance["constant"] = (len(earlier) / (len(earlier) + len(values))) ** others > RARE

    if column.is_category and (levels or earlier is not None):
        unseen = values >= levels if levels or earlier is None else ~blank & ~np.isin(values, earlier)
        facts["unseen"] = mean(unseen.astype(float), weights)
        expected = _new_category_rate(values[~unseen] if earlier is None else earlier) * len(values)
        chance["unseen"] = int(unseen.sum()) <= expected + SIGMAS * math.sqrt(2 * expected)
    elif not column.is_category:
        quantity = column.is_quantity(values)
        distinct, counts = np.unique(values[quantity], return_counts=True)
        found = sentinels_among(distinct, counts)
        coded = np.isin(values, distinct[found])
        facts["sentinel"] = mean(coded.astype(float), weights)
        codes = tuple(distinct[found & (counts >= FEWEST)])
        if earlier is not None:
            known = earlier[column.is_quantity(earlier) & ~np.isin(earlier, distinct[found])]
            if len(known):
                # The margin covers a file that holds the same numbers in single precision.
                low, high, measured = known.min(), known.max(), quantity & ~coded
                outside = measured & ((values < low - 1e-7 * abs(low)) | (values > high + 1e-7 * abs(high)))
                facts["out_of_range"] = mean(outside.astype(float), weights)
                chance["out_of_range"] = _chance_outside(int(outside.sum()), int(measured.sum()), len(known)) > RARE
    by_chance = frozenset(name for name, could in chance.items() if could)
    return Examined(
        InputFacts.model_validate(facts), by_chance, codes, "the model" if levels else "the reference sample"
    )


def _new_category_rate(codes: Floats) -> float:
    """Good and Turing's estimate: new categories turn up as often as those that were seen once."""
    seen_once = np.count_nonzero(np.bincount(codes[~np.isnan(codes)].astype(np.intp)) == 1)
    return float((seen_once + 1) / (len(codes) + 1)) if len(codes) >= FEWEST else 0.0


def _chance_outside(outside: int, rows: int, reference_rows: int) -> float:
    """At most the chance that so many of the pooled values' extremes, split between the two ends, are audit rows."""
    return float((outside + 1) * (rows / (rows + reference_rows)) ** outside)
