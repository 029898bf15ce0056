"""The quick kernels against libsvm."""

import threading

import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import auditkit
from auditkit.api.arguments import prepared
from auditkit.models.support_vectors import with_quick_kernels
from tests.helpers import normal

X, FAR = normal(300, 4), 3 * normal(2000, 4, seed=1)
MARGIN = X.x1 * X.x2 + X.x3
WITH_PLATT = "probability" in SVC().get_params()


def without_libsvm(monkeypatch):
    for name in ("libsvm", "libsvm_sparse"):
        monkeypatch.setattr(f"sklearn.svm._base.{name}", None)


def scores(fitted, rows):
    model, (table,) = prepared(fitted, rows)
    return model.predict(table)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    ("make", "method"),
    [
        (SVR, "predict"),
        (NuSVR, "predict"),
        (NuSVC, "decision_function"),
        (lambda **given: CalibratedClassifierCV(SVC(**given), cv=2), "predict_proba"),
        *[(lambda **given: SVC(probability=True, random_state=0, **given), "predict_proba")] * WITH_PLATT,
    ],
)
def test_scores_are_libsvms_without_calling_it(make, method, kernel, form, monkeypatch):
    fitted = make_pipeline(StandardScaler(), FunctionTransformer(form), make(kernel=kernel, coef0=0.3))
    fitted.fit(X, MARGIN if method == "predict" else MARGIN > 0)
    theirs = getattr(fitted, method)(FAR).reshape(len(FAR), -1)[:, -1]
    model, (table,) = prepared(fitted, FAR)
    without_libsvm(monkeypatch)
    np.testing.assert_allclose(model.predict(table), theirs, rtol=0, atol=1e-10 * np.ptp(theirs))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [3, 6])
@pytest.mark.parametrize("method", ["decision_function", *["predict_proba"] * WITH_PLATT])
def test_several_classes_score_as_in_libsvm(method, classes, form, monkeypatch):
    outcome = np.digitize(MARGIN, np.linspace(-1, 1, classes - 1))
    fitted = SVC(**{"probability": True} if method == "predict_proba" else {}).fit(form(X.clip(0)), outcome)
    theirs, quick = getattr(fitted, method)(form(FAR.clip(0))), with_quick_kernels(fitted)
    without_libsvm(monkeypatch)
    np.testing.assert_allclose(getattr(quick, method)(form(FAR.clip(0))), theirs, rtol=0, atol=1e-10)


def test_the_callers_model_is_left_as_it_was():
    fitted = SVR().fit(X, MARGIN)
    before = set(vars(fitted))
    auditkit.load_model(fitted)
    assert set(vars(fitted)) == before


def test_libsvm_stays_where_the_product_would_lose_digits():
    rows = X * 1e6
    fitted = SVR(gamma=1.0).fit(rows, MARGIN)
    assert (scores(fitted, rows) == fitted.predict(rows)).all()


def test_libsvm_stays_for_what_cannot_be_copied():
    locked = SVR().fit(X, MARGIN)
    locked.lock = threading.Lock()
    assert (scores(locked, FAR) == locked.predict(FAR)).all()
