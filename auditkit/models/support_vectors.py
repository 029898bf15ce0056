"""Support vector machines, with their kernels worked out by matrix products.

libsvm takes one row and one support vector at a time, which is about ten times slower. Only that step is replaced, in a
copy of the model, and only where the two agree. Whatever lies around it is still the model's own code.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from auditkit.arrays import Floats, dense, slices
from auditkit.models.libraries import parts_of
from auditkit.models.platt import probabilities

KINDS = ("SVC", "NuSVC", "SVR", "NuSVR")
BLOCK_CELLS = 2**16
"""Rows times support vectors. This many fit a second-level cache."""
MOST_CELLS = 2**24
"""Sparse support vectors are written out in full, up to this size."""
MOST_CLASSES = 15
"""The product weighs every vector for every pair of classes, so its lead shrinks as they grow."""
TRIAL_ROWS, TOLERANCE = 20, 1e-10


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


def _proven_steps(machine: Any) -> dict[str, Callable[[Any], Floats]]:
    """The methods through which scikit-learn calls libsvm, for those of ours that give the same numbers."""
    too_large = machine._sparse and np.prod(machine.support_vectors_.shape) > MOST_CELLS
    too_large |= machine._dual_coef_.shape[0] >= MOST_CLASSES
    if too_large or machine.kernel not in ("rbf", "linear", "poly", "sigmoid"):
        return {}
    vectors = dense(machine.support_vectors_)
    margins, form = _margins_of(machine, vectors), "_sparse" if machine._sparse else "_dense"
    steps: dict[str, Callable[[Any], Floats]] = {f"{form}_predict": lambda rows: margins(rows)[:, 0]}
    if hasattr(machine, "classes_"):
        steps = {f"{form}_decision_function": margins}
        if len(machine._probA):
            steps[f"{form}_predict_proba"] = lambda rows: probabilities(machine, margins(rows))
    # On a support vector, the expanded square of a distance loses the most digits, and the outermost lose most of all.
    inwards = np.argsort(-np.linalg.norm(vectors - _centre(machine, vectors), axis=1))
    some = vectors[inwards[:: 1 + len(vectors) // TRIAL_ROWS]]
    trial = np.vstack([some, (some + some[::-1]) / 2, 2 * some - some[::-1]])
    rows = sparse.csr_matrix(trial) if machine._sparse else trial

    def agrees(name: str) -> bool:
        theirs = getattr(machine, name)(rows)
        return bool(np.abs(steps[name](rows).reshape(theirs.shape) - theirs).max() <= TOLERANCE * np.ptp(theirs))

    return steps if all(map(agrees, steps)) else {}


def _centre(machine: Any, vectors: Floats) -> Floats | float:
    """About this the squares in -gamma |x - v|² stay small. Sparse rows have to keep their zeros."""
    return np.asarray(vectors.mean(axis=0)) if machine.kernel == "rbf" and not machine._sparse else 0.0


def _coefficients(machine: Any) -> Floats:
    """Support vectors by pairs of classes. libsvm keeps for each vector only the pairs that its own class is in."""
    packed = dense(machine._dual_coef_)
    if len(packed) == 1:
        return packed.T
    own = np.repeat(np.arange(len(packed) + 1), machine._n_support)
    pairs = combinations(range(len(packed) + 1), 2)
    return np.column_stack([packed[j - 1] * (own == i) + packed[i] * (own == j) for i, j in pairs])


def _margins_of(machine: Any, vectors: Floats) -> Callable[[Any], Floats]:
    """From rows to libsvm's decision values, with a column for each pair of classes."""
    gamma, kernel, coefficients = machine._gamma, machine.kernel, _coefficients(machine)
    centre = _centre(machine, vectors)
    # The product's last two columns take a 1 and the row's squared length.
    if kernel == "rbf":
        vectors = vectors - centre
        right = gamma * np.vstack([2 * vectors.T, -(vectors**2).sum(axis=1), -np.ones(len(vectors))])
    else:
        slope, level = (1, 0) if kernel == "linear" else (gamma, machine.coef0)
        right = np.vstack([slope * vectors.T, np.full(len(vectors), level), np.zeros(len(vectors))])
    right = np.ascontiguousarray(right)  # Or a sparse product would copy it for every block.

    def margins(rows: Any) -> Floats:
        ones = np.ones((rows.shape[0], 1))
        if machine._sparse:
            ends = sparse.csr_matrix(np.column_stack([ones, rows.power(2).sum(axis=1)]))
            left = sparse.hstack([rows, ends], format="csr")
        else:
            rows = rows - centre
            left = np.column_stack([rows, ones, np.einsum("ij,ij->i", rows, rows)])
        found = np.empty((len(ones), coefficients.shape[1]))
        for block in slices(len(ones), 1 + BLOCK_CELLS // len(vectors)):
            values = left[block] @ right
            if kernel == "poly":
                values = np.prod([values] * machine.degree, axis=0)  # `**` is slow on negative numbers.
            elif kernel != "linear":
                (np.exp if kernel == "rbf" else np.tanh)(values, out=values)
            found[block] = values @ coefficients
        return np.asarray(found + machine._intercept_)

    return margins
