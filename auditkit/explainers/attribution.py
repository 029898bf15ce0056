"""The SHAP values of an audit, computed once for whatever needs them."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from auditkit.arrays import Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.explainers.coalitions import SAMPLES, coalition_count
from auditkit.explainers.shapley import Attribution, shapley_values
from auditkit.explainers.similarity import representatives
from auditkit.explainers.study import FEWEST_SAMPLED, Study, shared
from auditkit.models.linear import read_linear
from auditkit.models.model import Trees
from auditkit.options import Options

BACKGROUND = (10, 24)
"""The fewest and the most rows that a model without an exact route is compared with."""
CANDIDATES = 2000
DEEP_SECONDS, DEEP_SECONDS_A_ROW, DEEP_FEWEST = 20, 2e-4, 200


class ShapOptions(Options):
    rows: int | None = Field(None, ge=10)
    """How many rows to explain. Left out: all for linear models and all but the deepest trees, else by the budget."""
    background: int | None = Field(None, ge=10)
    """How many rows to compare with. Left out: all for linear models and all but the deepest trees, else 10 to 24."""
    samples: int | None = Field(None, ge=8)
    """Coalitions for each background row, never under four a feature. Left out: all up to ten features, else 128."""


@dataclass(frozen=True)
class Plan:
    rows: int
    background: int
    samples: int | None


@dataclass(frozen=True, eq=False)
class Explained:
    rows: Ints
    attribution: Attribution


@shared
def plan(study: Study) -> Plan:
    """What the budget allows. It gives up background rows first, then enumeration, and rows last."""
    options, everyone, players = study.options(ShapOptions), len(study.sample), len(study.names)
    if trees := study.model.trees:
        return _tree_plan(trees, study.sample.table, options)
    if read_linear(study.model, study.sample.table):
        return Plan(options.rows or everyone, options.background or everyone, None)
    budget, samples = study.settings.budget, options.samples
    if not samples and FEWEST_SAMPLED * BACKGROUND[0] * coalition_count(players) > budget:
        samples = int(np.clip(budget // (FEWEST_SAMPLED * BACKGROUND[0]), 4 * players, max(SAMPLES, 4 * players)))
    coalitions = max(1, coalition_count(players, samples))
    count = options.background or int(np.clip(budget // (4 * FEWEST_SAMPLED * coalitions), *BACKGROUND))
    return Plan(options.rows or study.afford(coalitions * count), count, samples)


def _tree_plan(trees: Trees, table: Table, options: ShapOptions) -> Plan:
    """Everything, unless the trees are so deep that the cost grows with rows times background."""
    rows, against = min(options.rows or len(table), len(table)), min(options.background or len(table), len(table))
    allowed = DEEP_SECONDS + len(table) * DEEP_SECONDS_A_ROW
    while trees.shap_seconds(table.take(slice(rows)), against) > allowed:
        if not options.background and against > DEEP_FEWEST:
            against = max(DEEP_FEWEST, against // 2)
        elif not options.rows and rows > 10 * DEEP_FEWEST:
            rows //= 2
        else:
            break
    return Plan(rows, against, None)


@shared
def background(study: Study) -> Sample:
    """The population, or else a few of its rows that between them resemble it."""
    count = plan(study).background
    if count >= len(study.sample):
        return study.sample
    rows = study.some_rows("background", max(CANDIDATES, count))
    candidates = study.sample.take(rows)
    if count > CANDIDATES // 10:
        return study.sample.take(study.some_rows("background", count))
    return Sample(candidates.table.take(representatives(candidates, study.scores[rows], count)), np.ones(count))


def attribute(study: Study, table: Table, against: Sample) -> Attribution:
    rng = study.rng("coalitions")
    return shapley_values(study.model, table, against.table, against.weights, rng, samples=plan(study).samples)


@shared
def explained_rows(study: Study) -> Explained:
    rows = study.some_rows("shap", plan(study).rows)
    table = study.sample.table if len(rows) == len(study.sample) else study.sample.table.take(rows)
    return Explained(rows, attribute(study, table, background(study)))
