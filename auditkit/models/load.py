"""From a spec, a file or a fitted object to a `Model`."""

import codecs
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from auditkit.arrays import Floats
from auditkit.data.table import Level, Table
from auditkit.errors import InputError, Problem, suggest
from auditkit.models import lgbm, lgbm_file, saved, xgb, xgb_file
from auditkit.models.boosting import from_boosted
from auditkit.models.fitted import Fitted, Loaded, audited
from auditkit.models.function import from_function, import_function
from auditkit.models.inputs import names_needed
from auditkit.models.libraries import library_of
from auditkit.models.model import Model
from auditkit.models.options import ModelOptions
from auditkit.models.refusals import reading, refusal, require_consent, require_size

_PICKLES = (b"\x80", b"\x1f\x8b", b"\x78", b"BZh", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18")
"""How a pickle begins: as it stands, and under each compression that joblib offers."""


def open_model(options: ModelOptions, folder: Path, positive: str | None, allow_code: bool) -> Model:
    """The model that a spec names. Its paths are relative to `folder`."""
    model = _open(options, folder, positive, allow_code)
    if model.inputs is None and not model.description.startswith("Python function"):
        raise names_needed()
    return model


def load_model(source: Any, *, positive: Level | None = None, allow_code: bool = False, **options: Any) -> Model:
    """A model from a path, a fitted object or a function of a DataFrame.

    `positive` is the class to audit, needed unless the labels are 0 and 1. `allow_code` permits a file that can run
    code, such as a pickle. `options` are those of a spec's `model` block, such as `features` and `rounds`.
    """
    label = None if positive is None else str(positive)
    if isinstance(source, Model):
        if options or label is not None:
            raise refusal("This model is already loaded, so its options are settled.", "Pass them to load_model.")
        return source
    if not isinstance(source, str | os.PathLike):
        parsed = _parsed({**options, "path": ""})
        return audited(_from_object(source, parsed), parsed, label)
    path = str(source)
    return _open(_parsed({**options, "callable" if ".py:" in path else "path": path}), Path(), label, allow_code)


def other_readings(model: Model) -> Mapping[str, Callable[[Table], Floats]]:
    """What else production might have taken from the same model, by name: "the other class", "all 300 rounds"."""
    return model.readings if isinstance(model, Loaded) else {}


def special_values(model: Model) -> Mapping[str, tuple[float, ...]]:
    """For each input, the numbers that the model takes as missing. They are not quantities."""
    if not isinstance(model, Loaded) or model.missing is None:
        return {}
    return {known.name: (model.missing,) for known in model.inputs or () if known.kind == "number"}


def _parsed(options: dict[str, Any]) -> ModelOptions:
    try:
        return ModelOptions(**options)
    except ValidationError as error:
        problems = (
            Problem(
                "There is no such option.", suggest(str(fault["loc"][0]), ModelOptions.model_fields), field=fault["loc"]
            )
            if fault["type"] == "extra_forbidden"
            else Problem(f"{fault['msg'].removeprefix('Value error, ').rstrip('.')}.", field=fault["loc"])
            for fault in error.errors()
        )
        raise InputError(*problems) from None


def _open(options: ModelOptions, folder: Path, positive: str | None, allow_code: bool) -> Model:
    if options.callable is None:
        typed = options.path or ""
        with _blaming(typed, "path"):
            fitted, digest = _from_path(folder / Path(typed).expanduser(), options, allow_code)
            return replace(audited(fitted, options, positive), digest=digest)
    typed, _, name = options.callable.rpartition(":")
    if not typed.endswith(".py") or not name:
        raise refusal("This does not name a file and a function.", "Write it as scoring.py:predict.", "callable")
    with _blaming(typed, "callable"):
        file = folder / Path(typed).expanduser()
        source = _read(file)
        require_consent(allow_code, "A Python file")
        fitted = from_function(import_function(file, source, name), options)
        return replace(audited(fitted, options, positive), digest=hashlib.sha256(source).hexdigest())


@contextmanager
def _blaming(typed: str, option: str) -> Iterator[None]:
    """Give a place to each problem that has none: the file, as the user typed it."""
    try:
        yield
    except InputError as error:
        placed = (problem if problem.field else replace(problem, file=typed) for problem in error.problems)
        raise InputError(*placed) from error.__cause__


def _read(file: Path) -> bytes:
    try:
        if not file.is_file():
            neighbours = [other.name for other in file.parent.glob("*") if other.suffix == file.suffix]
            raise refusal("There is no such file.", suggest(file.name, neighbours) or "Check the path.")
        require_size(file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise refusal(f"The file cannot be read: {error.strerror}.") from error


def _from_path(path: Path, options: ModelOptions, allow_code: bool) -> tuple[Fitted, str]:
    data = _read(path)
    return _from_bytes(data, path, options, allow_code), hashlib.sha256(data).hexdigest()


def _from_bytes(data: bytes, path: Path, options: ModelOptions, allow_code: bool) -> Fitted:
    """The content decides, since people name model files as they please."""
    start = data[:4096].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"{"):
        with reading("XGBoost model"):
            booster = xgb_file.read_booster(data.removeprefix(codecs.BOM_UTF8).lstrip())
            return from_boosted(xgb.describe(booster, options), options)
    if start.startswith((b"tree\n", b"tree\r")):
        with reading("LightGBM model"):
            booster, text = lgbm_file.read_booster(data)
            return from_boosted(lgbm.describe(booster, options, text), options)
    if data.startswith((b"PK", *_PICKLES)):
        model, notes = (saved.read_skops if data.startswith(b"PK") else saved.read_pickle)(data, allow_code)
        with reading("fitted model"):
            fitted = _from_object(model, options)
        return replace(fitted, notes=(*notes, *fitted.notes))
    raise refusal("This is not a model file of a known kind.", "The kinds are listed in docs/models.md.")


def _from_object(model: Any, options: ModelOptions) -> Fitted:
    library = library_of(model)
    if library == "xgboost":
        return from_boosted(xgb.describe(model, options), options)
    if library == "lightgbm":
        return from_boosted(lgbm.describe(model, options), options)
    if isinstance(model, type):
        raise refusal(f"{model.__name__} is a class, and not a fitted model.", "Train one, and pass that.")
    if library == "sklearn" or hasattr(model, "predict") or hasattr(model, "predict_proba"):
        from auditkit.models.scikit import from_estimator

        return from_estimator(model, options)
    if callable(model):
        return from_function(model, options)
    raise refusal(f"A {type(model).__name__} is not a model.", "Give the fitted model by itself, or a function.")
