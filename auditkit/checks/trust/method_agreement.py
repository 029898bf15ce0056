"""Whether the ways of ranking the features name the same drivers."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from auditkit.arrays import Floats
from auditkit.checks.check import Check, LimitOptions, Measure, Outcome, Reading
from auditkit.checks.trust.untestable import untestable
from auditkit.explainers.attribution import explained_rows
from auditkit.explainers.native import native_importance
from auditkit.explainers.part import MODEL, TWO_FEATURES
from auditkit.explainers.permutation import permutation_runs, repeats_of
from auditkit.explainers.study import Study
from auditkit.results.findings import Limits
from auditkit.results.results import CheckText
from auditkit.results.trust import PER_SPLIT, RANKERS, Agreement, Ranker, Ranking
from auditkit.results.wording import percent

AGREEMENT = Measure("agreement", "Agreement of the methods on the drivers", "lower", Limits(warn=0.6), "share", (0, 1))


class AgreementOptions(LimitOptions):
    top: int = Field(5, ge=1, le=20)
    """How many of the leading features are compared."""


def agreement(first: Floats, second: Floats, top: int) -> float:
    """What each method's leaders are worth to the other, against that method's own leaders, at the worst depth.

    Features that are tied can swap places at no cost.
    """

    def worth(naming: Floats, judging: Floats) -> Floats:
        best = np.cumsum(np.sort(judging)[::-1][:top])
        named = np.cumsum((judging * (naming > 0))[np.argsort(-naming, kind="stable")[:top]])
        return np.asarray(named / np.where(best > 0, best, 1))

    return float(np.min(worth(first, second) + worth(second, first)) / 2)


def _scores(study: Study) -> dict[Ranker, Floats]:
    """Losses and gains grow with the square of an effect, so their roots are compared."""
    explained, runs = explained_rows(study), permutation_runs(study, repeats_of(study))
    scores: dict[Ranker, Floats] = {
        "shap": explained.sizes,
        "permutation": np.sqrt(np.maximum(runs.rises.plain.mean(axis=1), 0)),
    }
    if study.model.trees:
        native = {each.feature: each for each in native_importance(study).features}
        for method in (name for name in RANKERS if name not in scores):
            values = np.array([getattr(native[name], method) for name in study.names], dtype=float)
            scores[method] = np.sqrt(np.maximum(values, 0)) if "gain" in method else values
    return scores


def run(study: Study, limits: Mapping[str, Limits]) -> Outcome:
    top, terms, rows = study.options(AgreementOptions).top, study.terms, len(explained_rows(study).rows)
    if nothing := untestable(study, AGREEMENT, "the agreement of the rankings"):
        return nothing
    scores, explained = _scores(study), explained_rows(study)
    # An input that decides a few rows is small in absolute values and large in squares. That is no disagreement.
    squares = np.average(explained.attribution.values**2, axis=0, weights=explained.weights)
    rankings = [
        Ranking(
            method=method,
            leaders=[study.names[j] for j in np.argsort(-values, kind="stable")[:top] if values[j] > 0],
            agreement=max(agreement(shap, values, top) for shap in (scores["shap"], np.sqrt(squares))),
        )
        for method, values in scores.items()
    ]
    worst = min((r for r in rankings[1:] if r.method not in PER_SPLIT), key=lambda ranking: ranking.agreement)
    first, second = (terms.labels(ranking.leaders[:3]) or "no input" for ranking in (rankings[0], worst))
    reading = Reading(
        AGREEMENT,
        worst.agreement,
        f"Different ways of ranking the inputs agree on {percent(worst.agreement)} of what drives the model.",
        f"SHAP names {first} as the leading inputs. Of the rankings held to a limit, the furthest from it, by "
        f"{RANKERS[worst.method]}, names {second}. They agree to {percent(worst.agreement)}.",
        rows,
    )
    return Outcome([reading], Agreement(rankings=rankings))


METHOD_AGREEMENT = Check(
    "method_agreement",
    CheckText(
        title="Agreement between methods",
        question="Do the methods name the same drivers?",
        method="SHAP is compared with permutation importance and, for trees, with total gain and Saabas values. Each "
        "method’s first one to five inputs are valued by the other method, as a share of that method’s own first. The "
        "two directions are averaged, and the lowest result counts. Split count, cover and gain per split are shown "
        "and held to no limit.",
        advice="Rely on SHAP for what the model uses, and on permutation for what helps it predict. An input that "
        "leads only in SHAP moves decisions without improving them: look for overfitting or drift.",
    ),
    (AGREEMENT,),
    run,
    AgreementOptions,
    needs=(MODEL, TWO_FEATURES),
    uses=("permutation", "shap", "native_importance"),
    judges=("native_importance",),
)
