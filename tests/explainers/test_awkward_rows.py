"""Legal input that is awkward must give results, or say that it cannot, and never break."""

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditkit.explainers.catalogue import EXPLAINERS
from tests.helpers import check, normal, study_of

RNG = np.random.default_rng(0)
X = normal(120, 3)
CHECKS = ["sparse_regions", "masked_effects", "method_agreement", "interaction_stability", "surrogate_fidelity"]


def product(d):
    return d.x1 * d.x2 + d.x3


def stumps(rows, y):
    return xgboost.XGBRegressor(n_estimators=2, max_depth=2).fit(rows, y)


STUDIES = {
    "one row": lambda: study_of(product, X[:1], [1]),
    "three rows": lambda: study_of(product, X[:3], [0, 1, 2]),
    "twenty rows": lambda: study_of(product, X[:20]),
    "constant output": lambda: study_of(lambda d: np.full(len(d), 0.1), X, np.zeros(120), probability=True),
    "zero output": lambda: study_of(lambda d: np.zeros(len(d)), X),
    "certain output": lambda: study_of(lambda d: 1.0 * (d.x1 * d.x2 > 0), X, X.x1 > 0, probability=True),
    "blank outcomes": lambda: study_of(product, X, X.x1.where(X.x2 > 0), reference=(X, X.x1 * np.nan)),
    "zero weights": lambda: study_of(product, X, X.x1, weights=(X.x1 > 0) * RNG.random(120)),
    "odd columns": lambda: study_of(
        product, X.assign(blank=np.nan, same=1, id=[f"n{i}" for i in range(120)], far=X.x1.where(X.x2 > 0, np.inf))
    ),
    "only constants": lambda: study_of(lambda d: d.a + d.b, pd.DataFrame({"a": [1] * 30, "b": 2})),
    "trees without a split": lambda: study_of(stumps(X, np.ones(120)), X, X.x1),
    "trees on few rows": lambda: study_of(stumps(X, product(X)), X[:5]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", STUDIES)
def test_nothing_breaks(case):
    study = STUDIES[case]()
    for name in ("permutation", "native_importance", "pdp", "ale", "interactions", "surrogate"):
        if all(need.met(study) for need in EXPLAINERS[name].needs):
            assert 0 < EXPLAINERS[name].summarise(study).rows <= len(study.sample)
    for name in CHECKS:
        findings, _ = check(name, study)
        assert len({finding.id for finding in findings}) == len(findings) > 0
        assert len(study.sample) >= 20 or {finding.status for finding in findings} == {"inconclusive"}
