"""Support vector machines, with their kernels worked out by matrix products.

libsvm takes one row and one support vector at a time, which is about ten times slower. Only that step is replaced, in a
copy of the model, and only where the two agree. Whatever lies around it is still the model's own code.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from auditkit.arrays import Floats, slices
from auditkit.models.libraries import parts_of
from auditkit.statistics import logistic

KINDS = ("SVC", "NuSVC", "SVR", "NuSVR")
BLOCK_CELLS = 2**16
"""Rows times support vectors. This many fit a second-level cache."""
TRIAL_ROWS, TOLERANCE = 100, 1e-10


def with_quick_kernels(model: Any) -> Any:
    if any(map(_is_machine, parts_of(model))):
        with suppress(Exception):  # The model may hold what cannot be copied, or be laid out in another way.
            copied = deepcopy(model)
            for machine in filter(_is_machine, list(parts_of(copied))):
                vars(machine).update(_proven_steps(machine))
            return copied
    return model


def _is_machine(part: Any) -> bool:
    kind = type(part)  # A subclass could do anything.
    return kind.__module__ == "sklearn.svm._classes" and kind.__name__ in KINDS and hasattr(part, "support_vectors_")


def _proven_steps(machine: Any) -> dict[str, Callable[[Floats], Floats]]:
    """The methods through which scikit-learn calls libsvm, for those of ours that give the same numbers."""
    if machine._sparse or len(machine._dual_coef_) > 1 or machine.kernel not in ("rbf", "linear", "poly", "sigmoid"):
        return {}
    margins = partial(_margins, machine)
    steps: dict[str, Callable[[Floats], Floats]] = {"_dense_predict": margins}
    if hasattr(machine, "classes_"):
        steps = {"_dense_decision_function": lambda rows: margins(rows)[:, None]}
        if len(machine._probA):
            steps["_dense_predict_proba"] = lambda rows: _coupled(margins(rows) * machine._probA + machine._probB)
    # On a support vector, the expanded square of a distance loses the most digits.
    vectors = machine.support_vectors_[:: 1 + len(machine.support_vectors_) // TRIAL_ROWS]
    trial = np.vstack([vectors, (vectors + vectors[::-1]) / 2, 2 * vectors - vectors[::-1]])

    def agrees(name: str) -> bool:
        theirs = getattr(machine, name)(trial)
        return bool(np.abs(steps[name](trial) - theirs).max() <= TOLERANCE * np.ptp(theirs))

    return steps if all(map(agrees, steps)) else {}


def _margins(machine: Any, rows: Floats) -> Floats:
    vectors, gamma, kernel = machine.support_vectors_, machine._gamma, machine.kernel
    if kernel == "rbf":
        # -gamma |x - v|² as one product, about a centre that keeps the squares small.
        rows, vectors = rows - vectors.mean(axis=0), vectors - vectors.mean(axis=0)
        left = np.column_stack([rows, np.ones(len(rows)), np.einsum("ij,ij->i", rows, rows)])
        right = gamma * np.vstack([2 * vectors.T, -(vectors**2).sum(axis=1), -np.ones(len(vectors))])
    else:
        slope, level = (1, 0) if kernel == "linear" else (gamma, machine.coef0)
        left = np.column_stack([rows, np.ones(len(rows))])
        right = np.vstack([slope * vectors.T, np.full(len(vectors), level)])
    margins = np.empty(len(rows))
    for block in slices(len(rows), 1 + BLOCK_CELLS // len(vectors)):
        values = left[block] @ right
        if kernel == "poly":
            values = np.prod([values] * machine.degree, axis=0)  # `**` is slow on negative numbers.
        elif kernel != "linear":
            (np.exp if kernel == "rbf" else np.tanh)(values, out=values)
        margins[block] = values @ machine._dual_coef_[0]
    return np.asarray(margins + machine._intercept_[0])


def _coupled(platt: Floats) -> Floats:
    """Both classes' probabilities. libsvm reaches them by an iteration (Wu, Lin and Weng 2004) that it stops early."""
    aim = np.clip(logistic(-platt), 1e-7, 1 - 1e-7)
    first, moving = np.full(len(aim), 0.5), np.arange(len(aim))
    for _ in range(100):
        gap = first[moving] - aim[moving]
        moving = moving[np.abs(gap) * np.maximum(first[moving], 1 - first[moving]) >= 0.0025]
        if not len(moving):
            break
        p, r = first[moving], aim[moving]
        step = (p - r) * (p - 1) / (1 - r) ** 2
        p = (p + step) / (1 + step)
        first[moving] = p / (1 + (p - r) * p / r**2)
    return np.column_stack([first, 1 - first])
