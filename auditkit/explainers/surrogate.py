"""A small tree and a short formula that imitate the model. They describe it only as far as they agree with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats, Ints, totals
from auditkit.data.table import Table
from auditkit.explainers.binning import Bins, bin_input
from auditkit.explainers.folds import folds
from auditkit.explainers.linear_surrogate import linear_fidelity, linear_formula
from auditkit.explainers.part import FEATURES, Explainer
from auditkit.explainers.readability import readability
from auditkit.explainers.study import Study, shared
from auditkit.models.model import ModelError
from auditkit.options import Options
from auditkit.results.counts import FEWEST
from auditkit.results.surrogate import Condition, Node, Surrogate
from auditkit.statistics import r_squared

MOST_ROWS = 20_000
"""A tree this small learns nothing more from further rows."""
GOOD_FIT = 0.7


class SurrogateOptions(Options):
    leaves: int = Field(16, ge=2, le=64)
    min_leaf: int = Field(FEWEST, ge=1)
    """The fewest rows in a leaf. Under ten, the report describes groups of under ten rows."""
    terms: int = Field(12, ge=1, le=50)
    """The most terms in the linear surrogate."""


@dataclass(frozen=True, eq=False)
class Binned:
    """The rows that surrogates learn from. Splits fall on round edges, so the rules printed are the tree tested."""

    table: Table
    bins: list[Bins]
    scores: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class GrownTree:
    tree: Any
    """A scikit-learn `Tree`, grown best split first, so that its first 2k - 1 nodes are the tree of k leaves."""
    places: list[Floats]
    """For each feature, where each bin lies on the line that the tree cuts. NaN is off the line."""
    values: Floats
    """Each node's prediction."""

    def predict(self, binned: Binned, rows: Ints, sizes: Sequence[int]) -> Floats:
        """Sizes by rows."""
        paths = self.tree.decision_path(_placed(binned, self.places, rows))
        ends = [np.where(paths.indices < 2 * size - 1, paths.indices, 0) for size in sizes]
        return np.array([self.values[np.maximum.reduceat(end, paths.indptr[:-1])] for end in ends])


@shared
def binned_rows(study: Study) -> Binned:
    rows = study.some_rows("surrogate", MOST_ROWS)
    sample = study.sample.take(rows)
    # A cut is published only with `min_leaf` rows on both sides, so the candidates may lie close together.
    bins = [bin_input(study, j, v, sample.weights, 64, fewest_in_range=1) for j, v in enumerate(sample.table.values.T)]
    return Binned(sample.table, bins, study.scores[rows], sample.weights)


def fit_tree(binned: Binned, rows: Ints, leaves: int, min_leaf: int) -> GrownTree:
    from sklearn.tree import DecisionTreeRegressor

    scores, weights = binned.scores[rows], binned.weights[rows]
    places = []
    for bins in binned.bins:
        place = np.full(len(bins) + 1, np.nan)  # The last entry serves the rows in no bin.
        if bins.ranges:
            place[: bins.ranges] = np.arange(bins.ranges)
        else:
            # In order of their mean score, the best division of the categories is a single cut.
            sums, mass = (totals(bins.codes[rows], w, len(bins)) for w in (weights * scores, weights))
            place[np.flatnonzero(mass)] = np.argsort(np.argsort(sums[mass > 0] / mass[mass > 0], kind="stable"))
        places.append(place)
    # The learner takes a tiny variance for none, and without a least gain it would go on to split on rounding error.
    # Scaling by a power of two changes no digit.
    level, unit = np.median(scores), 2.0 ** np.frexp(np.ptp(scores))[1]
    target = (scores - level) / unit
    least_gain = 1e-9 * float(np.var(target))
    learner = DecisionTreeRegressor(
        max_leaf_nodes=leaves, min_samples_leaf=min_leaf, min_impurity_decrease=least_gain, random_state=0
    )
    tree = learner.fit(_placed(binned, places, rows), target, weights).tree_
    return GrownTree(tree, places, level + unit * tree.value[:, 0, 0])


def _placed(binned: Binned, places: list[Floats], rows: Ints) -> np.typing.NDArray[np.float32]:
    columns = [place[bins.codes[rows]] for bins, place in zip(binned.bins, places, strict=True)]
    return np.column_stack(columns).astype(np.float32)


def tested_sizes(study: Study) -> tuple[int, ...]:
    return tuple(sorted({2, 4, 8, 16, 32, 64, study.options(SurrogateOptions).leaves}))


@shared
def held_out_trees(study: Study, sizes: tuple[int, ...], min_leaf: int) -> Floats:
    """Sizes by rows: what trees that had not seen a row predict for it."""
    binned = binned_rows(study)
    held_out = np.empty((len(sizes), len(binned.scores)))
    for learning, tested in folds(study, "surrogate_fidelity", len(binned.scores)):
        held_out[:, tested] = fit_tree(binned, learning, max(sizes), min_leaf).predict(binned, tested, sizes)
    return held_out


@shared
def surrogate_tree(study: Study) -> Surrogate:
    options, binned = study.options(SurrogateOptions), binned_rows(study)
    rows = np.arange(len(binned.scores))
    fitted = fit_tree(binned, rows, options.leaves, options.min_leaf)
    tree = fitted.tree

    def node(index: int, allowed: dict[int, set[int]]) -> Node:
        children = []
        if tree.children_left[index] >= 0:
            j = int(tree.feature[index])
            place = fitted.places[j][:-1]
            goes_left = np.where(np.isnan(place), tree.missing_go_to_left[index], place <= tree.threshold[index])
            here, left = allowed.get(j, set(range(len(place)))), set(np.flatnonzero(goes_left).tolist())
            others = {k: bins for k, bins in allowed.items() if k != j}
            children = [
                node(tree.children_left[index], others | {j: here & left}),
                node(tree.children_right[index], others | {j: here - left}),
            ]
        return Node(
            conditions=[
                Condition(feature=study.names[k], values=binned.bins[k].describe(bins) or "a rare value")
                for k, bins in allowed.items()
            ],
            prediction=fitted.values[index],
            share=tree.weighted_n_node_samples[index] / tree.weighted_n_node_samples[0],
            children=children,
        )

    fit = r_squared(binned.scores, fitted.predict(binned, rows, [options.leaves])[0], binned.weights)
    return Surrogate(rows=len(rows), tree=node(0, {}), fit=fit.value if fit else None)


def formula_offered(study: Study) -> bool:
    """A formula that follows the model poorly, and worse than the tree does, would only mislead."""
    if len(binned_rows(study).scores) < 2 * FEWEST:
        return False
    fit = linear_fidelity(study, study.options(SurrogateOptions).terms)
    return fit is not None and fit.value >= min(GOOD_FIT, surrogate_tree(study).fit or 0)


def summarise(study: Study) -> Surrogate:
    linear = linear_formula(study, study.options(SurrogateOptions).terms) if formula_offered(study) else None
    readable = None
    # The surrogates need no made-up rows, so they stand even where the model refuses those.
    with suppress(ModelError):
        readable = study.loaded and readability(study)
    return surrogate_tree(study).model_copy(update={"linear": linear, "readability": readable})


def _fit_ahead(study: Study) -> None:
    formula_offered(study)
    held_out_trees(study, tested_sizes(study), study.options(SurrogateOptions).min_leaf)


SURROGATE = Explainer("surrogate", SurrogateOptions, summarise, needs=(FEATURES,), ahead=_fit_ahead)
