"""The SHAP values of an audit, computed once for whatever needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats, Ints
from auditkit.data.sample import Sample
from auditkit.data.table import Table
from auditkit.explainers.coalitions import SAMPLES, coalition_count
from auditkit.explainers.shapley import Attribution, shapley_values
from auditkit.explainers.study import FEWEST_SAMPLED, Study, shared
from auditkit.explainers.typical import representatives
from auditkit.models.linear import Linear, read_linear
from auditkit.models.model import Trees
from auditkit.options import Options
from auditkit.statistics import mean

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
class ShapPlan:
    rows: int
    background: int
    samples: int | None


@dataclass(frozen=True, eq=False)
class Explained:
    rows: Ints
    weights: Floats
    attribution: Attribution

    @cached_property
    def sizes(self) -> Floats:
        """Each feature's mean absolute value."""
        return np.array([mean(np.abs(column), self.weights) for column in self.attribution.values.T])


@shared
def shortcut(study: Study) -> Trees | Linear | None:
    """The model's trees or terms, where Shapley values come from those and not from thousands of predictions a row."""
    return study.model.trees or read_linear(study.model, study.sample.table)


def on_shap_scale(study: Study, table: Table) -> Floats:
    """The outputs that each row's SHAP values and the baseline add up to."""
    return parts.margin(table) if (parts := shortcut(study)) else study.model.predict(table)


@shared
def shap_plan(study: Study) -> ShapPlan:
    """What the budget allows. It gives up background rows first, then enumeration, and rows last."""
    options, everyone, players = study.options(ShapOptions), len(study.sample), len(study.names)
    if trees := study.model.trees:
        return _tree_plan(trees, study.sample.table, options)
    if shortcut(study):
        return ShapPlan(options.rows or everyone, options.background or everyone, None)
    budget, samples = study.settings.budget, options.samples
    if not samples and FEWEST_SAMPLED * BACKGROUND[0] * coalition_count(players) > budget:
        samples = int(np.clip(budget // (FEWEST_SAMPLED * BACKGROUND[0]), 4 * players, max(SAMPLES, 4 * players)))
    coalitions = max(1, coalition_count(players, samples))
    count = options.background or int(np.clip(budget // (4 * FEWEST_SAMPLED * coalitions), *BACKGROUND))
    return ShapPlan(options.rows or study.afford(coalitions * count), count, samples)


def _tree_plan(trees: Trees, table: Table, options: ShapOptions) -> ShapPlan:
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
    return ShapPlan(rows, against, None)


@shared
def background(study: Study) -> Sample:
    """The population, or else a few of its rows that between them resemble it."""
    count = shap_plan(study).background
    if count >= len(study.sample):
        return study.sample
    rows = study.some_rows("background", max(CANDIDATES, count))
    candidates = study.sample.take(rows)
    if count > CANDIDATES // 10:
        return study.sample.take(study.some_rows("background", count))
    return Sample(candidates.table.take(representatives(candidates, study.scores[rows], count)), np.ones(count))


def attribute(study: Study, table: Table, against: Sample) -> Attribution:
    rng = study.rng("coalitions")
    return shapley_values(study.model, table, against.table, against.weights, rng, samples=shap_plan(study).samples)


@shared
def explained_rows(study: Study) -> Explained:
    rows = study.some_rows("shap", shap_plan(study).rows)
    table = study.sample.table if len(rows) == len(study.sample) else study.sample.table.take(rows)
    return Explained(rows, study.sample.weights[rows], attribute(study, table, background(study)))


def known_values(study: Study, rows: Ints) -> Floats | None:
    """Those of some rows that carry weight, where the audit explains every row anyway."""
    if shap_plan(study).rows < len(study.sample):
        return None
    explained = explained_rows(study)
    return explained.attribution.values[np.searchsorted(explained.rows, rows)]
