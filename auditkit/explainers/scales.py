"""The scales on which a model's parts may add up, for explainers that see only its final output."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditkit.arrays import Floats
from auditkit.explainers.study import Study

_TINY = 1e-15


@dataclass(frozen=True)
class Scale:
    name: str
    of: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


def _log_odds(scores: Floats) -> Floats:
    inside = np.clip(scores, _TINY, 1 - _TINY)
    return np.log(inside / (1 - inside))


LOG_ODDS = Scale("log-odds", _log_odds, lambda values: 0.5 + 0.5 * np.tanh(values / 2))
LOG = Scale("log of the prediction", lambda scores: np.log(np.maximum(scores, _TINY)), np.exp)


def own_scale(study: Study) -> Scale:
    return Scale("probability" if study.terms.output.probability else "units of the target", np.asarray, np.asarray)


def natural_scale(study: Study) -> Scale:
    """Log-odds for a probability, unless the model is often certain, as one that counts votes is."""
    certain = np.mean((study.scores <= 0) | (study.scores >= 1))
    return LOG_ODDS if study.terms.output.probability and certain < 0.01 else own_scale(study)
