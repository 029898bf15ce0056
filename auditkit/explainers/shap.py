"""SHAP: each row's output shared out among its features, against the audited population.

It says what the model used, and not what causes the outcome. Related features split their credit arbitrarily.
"""

import numpy as np

from auditkit.explainers.attribution import ShapOptions, background, explained_rows
from auditkit.explainers.cases import composite_cases
from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study
from auditkit.results.shap import Contribution, Shap


def summarise(study: Study) -> Shap:
    explained = explained_rows(study)
    attribution = explained.attribution
    sizes = np.average(np.abs(attribution.values), axis=0, weights=study.sample.weights[explained.rows])
    return Shap(
        rows=len(explained.rows),
        method=attribution.method,
        scale=attribution.scale,
        baseline=attribution.baseline,
        background_rows=len(background(study)),
        features=[
            Contribution(feature=study.names[j], mean_absolute=sizes[j]) for j in np.argsort(-sizes, kind="stable")
        ],
        cases=composite_cases(study),
    )


SHAP = Explainer("shap", ShapOptions, summarise)
