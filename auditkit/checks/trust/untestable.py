"""What a check says when it has nothing to look at, so that this never earns a pass."""

import numpy as np

from auditkit.checks.check import Measure, Outcome, unsure
from auditkit.explainers.study import Study
from auditkit.results.counts import FEWEST


def untestable(study: Study, measure: Measure, what: str, fewest: int = 2 * FEWEST) -> Outcome | None:
    scores = study.scores[study.sample.weights > 0]
    if len(scores) >= fewest and np.ptp(scores) > 0:
        return None
    cause = "There are too few rows" if len(scores) < fewest else "The model’s output is the same for every row"
    text = f"{cause}, so {what} cannot be tested."
    return Outcome([unsure(measure, text, len(scores))])
