"""Rows divided at random, so that whatever is fitted can be tested on rows that it did not learn from."""

import numpy as np

from auditkit.arrays import Floats, Ints
from auditkit.explainers.study import Study

FOLDS = 5


def fold_of(study: Study, part: str, rows: int) -> Ints:
    return study.rng(part).permutation(rows) % FOLDS


def alternate(outcome: Floats, rng: np.random.Generator, folds: int = 2) -> Ints:
    """Random folds that share each kind of outcome evenly."""
    order = np.lexsort((rng.random(len(outcome)), outcome))
    return np.argsort(order) % folds
