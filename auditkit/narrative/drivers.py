"""What drives the model, in words that claim an order only where the evidence shows one."""

from itertools import groupby

from auditkit.results.permutation import Importance, Loss, Permutation
from auditkit.results.results import Results
from auditkit.results.terms import Terms
from auditkit.results.wording import capital, listing

LEADERS = 5
LOSS: dict[Loss, str] = {
    "log_loss": "rise in log loss",
    "squared_error": "rise in squared error",
    "prediction_change": "mean squared change of the output",
}


def clear_drivers(permutation: Permutation) -> list[Importance]:
    """The features whose importance stays above zero on resampled rows."""
    return [feature for feature in permutation.features if feature.rise.low > 0]


def rank_text(importance: Importance) -> str:
    best, worst = importance.ranks
    return str(best) if best == worst else f"{best}–{worst}"


def ranking(permutation: Permutation, terms: Terms) -> str:
    clear = clear_drivers(permutation)
    if not clear:
        return "On these rows, no input clearly matters."

    def unordered(features: list[Importance]) -> str:
        return listing(sorted((terms.label(f.feature) for f in features), key=str.casefold), LEADERS + 1)

    tiers = [list(tier) for _, tier in groupby(permutation.features, lambda feature: feature.tier)]
    first, second = tiers[0], tiers[1] if len(tiers) > 1 else []
    if len(first) > LEADERS or any(feature not in clear for feature in first):
        leaders = [feature for feature in clear if feature.ranks[0] == 1] or clear
        if len(leaders) == 1:
            return f"{capital(unordered(leaders))} is among the inputs that matter most, but is tied with others."
        return f"No single input leads: {unordered(leaders)} are tied for first place."
    text = f"The model leans most on {unordered(first)}" + (", which are tied." if len(first) > 1 else ".")
    if second and len(first) + len(second) <= LEADERS and all(feature in clear for feature in second):
        text += f" Next come {unordered(second)}, tied." if len(second) > 1 else f" Next comes {unordered(second)}."
    return text


def drivers_line(results: Results) -> str:
    """For page one, which rests on nothing unreliable."""
    permutation, shap = results.explanations.permutation, results.explanations.shap
    if permutation:
        if permutation.trust == "unreliable":
            return "The ranking of the inputs failed its test, so none is given here."
        hedge = {"caution": " The order shifts from sample to sample.", "untested": " The order has not been tested."}
        return ranking(permutation, results.terms) + hedge.get(permutation.trust, "")
    if shap and shap.trust != "unreliable":
        labels = sorted(results.terms.label(f.feature) for f in shap.features[:3] if f.mean_absolute > 0)
        if labels:
            return f"Among the inputs that move the output: {listing(labels)}. Their order has not been tested."
    return "This audit has no ranking of the inputs that can be relied on."


def training_rows_note(results: Results) -> str:
    if results.scope.reference_rows is not None:
        return "This holds only if the model was not trained on the audit rows."
    return (
        "The spec names no development sample, so the audit rows may be those that the model was trained on. "
        "On those, even a model of noise looks stable."
    )
