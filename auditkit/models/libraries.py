"""Which library an object comes from, told without importing any."""

from typing import Any

from auditkit.models import lgbm, xgb
from auditkit.models.boosting import Boosted
from auditkit.models.options import ModelOptions


def library_of(model: Any) -> str:
    """A user's subclass counts as the user's own, since it may predict in its own way."""
    return type(model).__module__.partition(".")[0]


def booster_within(step: Any) -> Boosted | None:
    """A booster that sits inside a scikit-learn model, where the spec's options do not reach."""
    if library_of(step) == "xgboost":
        return xgb.describe(step, ModelOptions(path=""))
    if library_of(step) == "lightgbm":
        return lgbm.describe(step, ModelOptions(path="", link="identity"))
    return None
