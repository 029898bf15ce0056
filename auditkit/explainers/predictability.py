"""How well the other features together predict each feature. This sees sums and products, which no pair shows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.explainers.association import Associations, Trait, associations, root
from auditkit.explainers.study import Study, shared
from auditkit.results.record import Estimate
from auditkit.statistics import explained

FOLDS = 5
PENALTY = 3.0
# Only a feature's closest partners enter its regression, so that the cost grows with the features and not their cube.
PARTNERS_BY_BINS = 10
PARTNERS_BY_RANKS = 50
PARTNERS_BY_PRODUCTS = 4


@dataclass(frozen=True, eq=False)
class Predictability:
    estimate: Estimate
    """The root of the held-out R²."""
    sources: list[int]
    """The features that do most of the predicting."""
    unrealistic: float | None


@shared
def predictabilities(study: Study) -> list[Predictability]:
    found = associations(study)
    ranks = np.column_stack([c.ranks for c in found.coded])
    # A product of centred features is unrelated to each of them, but its size is not.
    sizes = ranks**2 - (ranks**2).mean(axis=0)
    related_sizes = np.abs(sizes.T @ sizes)
    folds = study.rng("predictability").permutation(len(ranks)) % FOLDS
    return [_predict(found, j, ranks, related_sizes[j], folds) for j in range(len(found.coded))]


def _predict(found: Associations, j: int, ranks: Floats, related_sizes: Floats, folds: Ints) -> Predictability:
    feature = found.coded[j]
    partners = [int(k) for k in np.argsort(-found.dependence[j], kind="stable") if k != j and found.coded[k].traits]
    if not feature.traits or not partners:
        return Predictability(Estimate(value=0, low=0, high=0), [], None)
    factors = sorted(partners, key=lambda k: -related_sizes[k])[:PARTNERS_BY_PRODUCTS]
    blocks: list[tuple[tuple[int, ...], Floats]] = [
        ((), np.ones((len(ranks), 1))),
        *(((k,), np.eye(found.coded[k].bins.max() + 1)[found.coded[k].bins]) for k in partners[:PARTNERS_BY_BINS]),
        *(((k,), ranks[:, [k]]) for k in partners[:PARTNERS_BY_RANKS]),
        *(((a, b), _products(ranks[:, a] * ranks[:, b])) for a, b in combinations(factors, 2)),
    ]
    design = np.hstack([block for _, block in blocks])
    trait = feature.traits[0]
    predicted, coefficients = _held_out_ridge(design, trait, folds)
    fit = explained(((predicted - trait.values) ** 2).sum(axis=1), (trait.values**2).sum(axis=1), trait.weights)

    parts: dict[int, Floats] = {}
    ends = np.cumsum([block.shape[1] for _, block in blocks])
    for (owners, block), own in zip(blocks, np.split(coefficients, ends[:-1]), strict=True):
        for owner in owners:
            parts[owner] = parts.get(owner, 0) + block @ own
    strength = {k: float(np.sqrt(part.var(axis=0).sum())) for k, part in parts.items()}
    sources = [k for k in partners if strength.get(k, 0) >= 0.25 * max(strength.values())]
    return Predictability(root(fit), sources, _unrealistic(feature.bins, predicted, trait.weights))


def _products(product: Floats) -> Floats:
    """Products crowd around zero, so their own ranks rise steeply there, as a root does."""
    return np.column_stack([product, np.cbrt(product)])


def _held_out_ridge(design: Floats, trait: Trait, folds: Ints) -> tuple[Floats, Floats]:
    """Each row's prediction from the other folds, and the coefficients on all rows."""
    scale = np.sqrt(trait.weights)[:, None]
    held = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    scaled = [design[rows] * scale[rows] for rows in held]
    grams = np.array([part.T @ part for part in scaled])
    moments = np.array([part.T @ (trait.values[rows] * scale[rows]) for part, rows in zip(scaled, held, strict=True)])
    gram, moment = grams.sum(axis=0) + PENALTY * np.eye(design.shape[1]), moments.sum(axis=0)
    predicted = np.empty_like(trait.values)
    for rows, coefficients in zip(held, np.linalg.solve(gram - grams, moment - moments), strict=True):
        predicted[rows] = design[rows] @ coefficients
    return predicted, np.linalg.solve(gram, moment)


def _unrealistic(bins: Ints, predicted: Floats, weights: Floats) -> float | None:
    """The share of the (row, bin) pairs behind a curve that fall where real rows hardly ever do.

    Rows are grouped by what the other features predict. A cell is empty if it is under a tenth as full as independence
    would make it, where five rows or more are expected.
    """
    known = weights > 0
    bins, predicted, weights = bins[known], predicted[known], weights[known]
    if len(bins) < 100:
        return None
    count = int(np.clip(len(bins) // 200, 2, 20))
    groups = np.argsort(np.argsort(predicted, axis=0, kind="stable"), axis=0) * count // len(bins)
    share = 0.0
    for level in np.unique(bins):
        group = groups[:, level if groups.shape[1] > 1 else 0]
        observed = np.bincount(group, weights * (bins == level), count)
        expected = np.bincount(group, weights, count) * observed.sum() / weights.sum()
        share += expected[(observed < expected / 10) & (expected >= 5 * weights.mean())].sum() / weights.sum()
    return share
