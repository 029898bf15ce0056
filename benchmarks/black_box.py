"""Black-box explainers against their peers, on an SVM and a small network: python -m benchmarks.black_box"""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn import inspection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import auditkit
from benchmarks.common import setting, taiwan

EXPLAINED, LIME_ROWS, BACKGROUND, SAMPLES = 10, 40, 24, 5000
COALITIONS = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2072)
TIMED_ALONE = {
    "Interactions": auditkit.interaction_strengths,
    "Two-feature PDP": lambda model, X: auditkit.joint_dependence(model, X[:500], ["LIMIT_BAL", "AGE"]),
    "ALE": auditkit.accumulated_local_effects,
    "Surrogate tree": auditkit.surrogate_tree,
    "Surrogate formula": auditkit.surrogate_formula,
}


class Clock:
    """Keeps count of the time spent inside any Pipeline's `predict_proba`, whoever calls it."""

    def __init__(self):
        self.inside, predict = 0.0, Pipeline.predict_proba

        def predict_proba(pipeline, rows):
            start = time.perf_counter()
            probabilities = predict(pipeline, rows)
            self.inside += time.perf_counter() - start
            return probabilities

        Pipeline.predict_proba = predict_proba

    def time(self, work):
        """The result, the seconds, and the share of them inside the model, in the middle one of up to nine runs."""
        runs = []
        while len(runs) < 9 and sum(seconds for seconds, _ in runs) < 2:
            self.inside, start = 0.0, time.perf_counter()
            result = work()
            runs.append((time.perf_counter() - start, self.inside))
        seconds, inside = sorted(runs)[len(runs) // 2]
        return result, seconds, inside / seconds


def function_of(pipeline):
    def predict(rows):
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=pipeline.feature_names_in_)
        return pipeline.predict_proba(frame)[:, 1]

    return predict


def lime_job(model, pipeline, X, count):
    def theirs():
        explainer = LimeTabularExplainer(X.to_numpy(), mode="regression", random_state=0)
        for row in X.to_numpy()[:count]:
            explainer.explain_instance(row, function_of(pipeline), num_features=5, num_samples=SAMPLES)

    return f"LIME, {count} row{'s' * (count > 1)}", lambda: auditkit.lime(model, X[:count], X, samples=SAMPLES), theirs


def shap_job(model, pipeline, X):
    """Ours at the fewest coalitions that reach the error of the shap package at 512."""
    rows, background = X[:EXPLAINED], X[-BACKGROUND:]

    def ours(samples):
        return auditkit.shap_values(model, rows, background, samples=samples).values.to_numpy()

    def theirs():
        np.random.seed(0)
        explainer = shap.KernelExplainer(function_of(pipeline), background)
        return explainer.shap_values(rows, nsamples=512, l1_reg=0, silent=True)

    def error(values):
        return np.sqrt(np.mean((values - exact) ** 2))

    exact = ours(2 ** X.shape[1])
    target = error(theirs())
    samples = next(count for count in COALITIONS if error(ours(count)) <= target)
    return f"KernelSHAP, error {error(ours(samples)):.1e} against {target:.1e}", lambda: ours(samples), theirs


def curve_job(model, pipeline, X):
    grids = {name: curve.grid for name, curve in auditkit.partial_dependence(model, X, points=20).items()}
    each = partial(inspection.partial_dependence, pipeline, X, kind="both")
    return (
        "PDP and ICE",
        lambda: auditkit.partial_dependence(model, X, points=20),
        lambda: [each([name], custom_values={name: grid}) for name, grid in grids.items()],
    )


def shuffle_job(model, pipeline, X, y):
    return (
        "Permutation importance",
        lambda: auditkit.permutation_importance(model, X, y),
        lambda: inspection.permutation_importance(pipeline, X, y, scoring="neg_log_loss", n_repeats=30),
    )


def main():
    warnings.simplefilter("ignore")
    X, y = taiwan()[0].iloc[:1500, :12], taiwan()[1][:1500]
    clock = Clock()
    svm, network = (
        make_pipeline(StandardScaler(), learner).fit(X, y)
        for learner in (CalibratedClassifierCV(SVC(), ensemble=False), MLPClassifier((64, 32), random_state=0))
    )
    print(setting("shap", "lime", "scikit-learn"))
    print("\n| Model | Work | auditkit | Peer | Ratio | Inside the model |\n|---|---|---|---|---|---|")
    for name, model, pipeline in (
        ("SVM", svm, svm),
        ("Network", network, network),
        ("SVM behind a function", function_of(svm), svm),
    ):
        for work, ours, theirs in (
            lime_job(model, pipeline, X, LIME_ROWS),
            lime_job(model, pipeline, X, 1),
            shap_job(model, pipeline, X),
            curve_job(model, pipeline, X[:500]),
            shuffle_job(model, pipeline, X[:500], y[:500]),
        ):
            (_, own, inside), peer = clock.time(ours), clock.time(theirs)[1]
            print(f"| {name} | {work} | {own:.3f} s | {peer:.3f} s | {peer / own:.1f}x | {inside:.0%} |", flush=True)
    print("\n| Work | SVM | Inside the model | Network | Inside the model |\n|---|---|---|---|---|")
    for work, ours in TIMED_ALONE.items():
        timed = (clock.time(partial(ours, model, X)) for model in (svm, network))
        print(f"| {work} |", *(f"{own:.3f} s | {inside:.0%} |" for _, own, inside in timed), flush=True)


if __name__ == "__main__":
    main()
