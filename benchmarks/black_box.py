"""LIME and sampled SHAP against their peers, on an SVM and a small network: python -m benchmarks.black_box"""

import os
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import auditkit

EXPLAINED, LIME_ROWS, BACKGROUND, SAMPLES = 10, 40, 24, 5000
COALITIONS = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2072)


class Clocked:
    """A model that keeps count of the time spent inside it."""

    def __init__(self, pipeline):
        self.pipeline, self.inside = pipeline, 0.0

    def __call__(self, rows):
        start = time.perf_counter()
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=self.pipeline.feature_names_in_)
        probabilities = self.pipeline.predict_proba(frame)[:, 1]
        self.inside += time.perf_counter() - start
        return probabilities

    def time(self, work):
        """The result, the seconds, and the share of them inside the model."""
        self.inside, start = 0.0, time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        return result, seconds, self.inside / seconds


def lime_row(model, X, count):
    def theirs():
        explainer = LimeTabularExplainer(X.to_numpy(), mode="regression", random_state=0)
        return [
            explainer.explain_instance(row, model, num_features=5, num_samples=SAMPLES) for row in X.to_numpy()[:count]
        ]

    _, ours, inside = model.time(lambda: auditkit.lime(model, X[:count], X, samples=SAMPLES))
    return f"LIME, {count} row{'s' * (count > 1)}", ours, model.time(theirs)[1], inside


def shap_row(model, X):
    """Each at the fewest coalitions that reach the error of the shap package at 512."""
    rows, background = X[:EXPLAINED], X[-BACKGROUND:]
    exact = auditkit.shap_values(model, rows, background, samples=2 ** X.shape[1]).values.to_numpy()
    np.random.seed(0)
    values, theirs, _ = model.time(
        lambda: shap.KernelExplainer(model, background).shap_values(rows, nsamples=512, l1_reg=0, silent=True)
    )
    target = np.sqrt(np.mean((values - exact) ** 2))
    for samples in COALITIONS:
        found, ours, inside = model.time(lambda n=samples: auditkit.shap_values(model, rows, background, samples=n))
        if (error := np.sqrt(np.mean((found.values.to_numpy() - exact) ** 2))) <= target:
            break
    return f"KernelSHAP, error {error:.1e} against {target:.1e}", ours, theirs, inside


def main():
    warnings.simplefilter("ignore")
    data = pd.read_csv(Path(os.environ["AUDITKIT_TEST_DATA"]) / "taiwan_credit_default.csv.gz")[:1500]
    X, y = data.iloc[:, 1:13].astype(float), data.iloc[:, -1]
    print(", ".join(f"{name} {version(name)}" for name in ("shap", "lime", "scikit-learn")))
    print("\n| Model | Work | auditkit | Peer | Ratio | Inside the model |\n|---|---|---|---|---|---|")
    learners = {"SVM": SVC(probability=True, random_state=0), "Network": MLPClassifier((64, 32), random_state=0)}
    for name, learner in learners.items():
        model = Clocked(make_pipeline(StandardScaler(), learner).fit(X, y))
        auditkit.lime(model, X[:1], X)
        for work, ours, theirs, inside in (lime_row(model, X, LIME_ROWS), lime_row(model, X, 1), shap_row(model, X)):
            print(
                f"| {name} | {work} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}x | {inside:.0%} |", flush=True
            )
        for work, call in {
            "PDP and ICE": lambda m=model: auditkit.partial_dependence(m, X[:500], points=20),
            "KernelSHAP, 100 rows": lambda m=model: auditkit.shap_values(m, X[:100], X[-BACKGROUND:]),
            "Permutation importance": lambda m=model: auditkit.permutation_importance(m, X[:500], y[:500]),
        }.items():
            _, ours, inside = model.time(call)
            print(f"| {name} | {work} | {ours:.3f} s | | | {inside:.0%} |", flush=True)


if __name__ == "__main__":
    main()
