"""What the benchmarks share: timing, versions, and the reference data and models."""

import os
import platform
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import xgboost

Result = TypeVar("Result")

RELATIONSHIPS = ["Not-in-family", "Unmarried", "Other-relative", "Own-child", "Husband", "Wife"]


def timed(work: Callable[[], Result], runs: int = 5, budget: float = 2.0) -> tuple[float, Result]:
    """The shortest of up to `runs` times in seconds, and the result. No run starts once `budget` seconds are spent."""
    times: list[float] = []
    while not times or (len(times) < runs and sum(times) < budget):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def setting(*packages: str) -> str:
    """One line that says where and with what the figures were taken."""
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}"


def public_data(name: str) -> pd.DataFrame:
    if not (folder := os.environ.get("AUDITKIT_TEST_DATA")):
        sys.exit(f"Set AUDITKIT_TEST_DATA to the folder that holds {name}.")
    return pd.read_csv(Path(folder) / name)


@cache
def adult() -> tuple[pd.DataFrame, pd.Series]:
    """UCI Adult: 32,561 rows and 12 features, with text as codes."""
    rows = public_data("adult_train.csv.gz")
    features = rows.drop(columns=["fnlwgt", "education", "income"])
    for name in features.select_dtypes(exclude="number"):
        features[name] = pd.Categorical(features[name], RELATIONSHIPS if name == "relationship" else None).codes
    return features.astype(float), (rows["income"] == ">50K").astype(int)


@cache
def taiwan() -> tuple[pd.DataFrame, pd.Series]:
    """UCI Default of Credit Card Clients: 30,000 rows and 23 features."""
    rows = public_data("taiwan_credit_default.csv.gz")
    return rows.iloc[:, 1:-1].astype(float), rows.iloc[:, -1]


@cache
def adult_model() -> Any:
    model = xgboost.XGBClassifier(n_estimators=1247, max_depth=6, learning_rate=0.01, subsample=0.5, random_state=0)
    return model.fit(*adult())


@cache
def taiwan_model() -> Any:
    model = xgboost.XGBClassifier(n_estimators=500, max_depth=6, learning_rate=0.03, subsample=0.8, random_state=0)
    return model.fit(*taiwan())
