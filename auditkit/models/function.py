"""A Python function as a model: a DataFrame in, one number a row out."""

import hashlib
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from auditkit.data.table import Input, Table
from auditkit.errors import InputError, Problem, suggest
from auditkit.models.files import importing_from
from auditkit.models.fitted import Fitted
from auditkit.models.inputs import input_names
from auditkit.models.options import ModelOptions
from auditkit.models.quiet import quietly
from auditkit.models.refusals import LABELS_ONLY, refusal


def from_function(function: Callable[[pd.DataFrame], Any], options: ModelOptions) -> Fitted:
    names = input_names(None, None, options)
    classes = tuple(options.classes or ())

    def scores(table: Table) -> Any:
        with quietly():
            return _numbers(function(table.frame()), len(table), len(classes))

    return Fitted(
        description=f"Python function {getattr(function, '__name__', type(function).__name__)}",
        inputs=None if names is None else tuple(map(Input, names)),
        scores=scores,
        output=("decision" if options.output == "value" else "probability") if classes else None,
        classes=classes,
        needs_names=False,
        vouched=False,
    )


def _numbers(result: Any, rows: int, class_count: int) -> Any:
    """What code of the user's returned, in the order of the rows that it was given."""
    if isinstance(result, pd.Series | pd.DataFrame) and result.index.sort_values().equals(pd.RangeIndex(rows)):
        result = result.sort_index()
    values = np.asarray(result)
    if values.dtype.kind in "US" or (values.dtype.kind == "O" and any(isinstance(v, str) for v in values.flat)):
        raise refusal(LABELS_ONLY, "Return a probability or a value.")
    width = values.shape[1] if values.ndim == 2 else 1
    if width != max(class_count, 1) and (width, class_count) != (1, 2):
        raise refusal(
            f"The model returns {width} number{'s' * (width != 1)} a row.",
            "Return one, or one for each label in model.classes.",
        )
    return values


def import_function(file: Path, source: bytes, name: str) -> Any:
    """Run the very bytes that the report's digest covers."""
    module = ModuleType(f"auditkit_model_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(file.absolute())
    # Dataclasses and pickles look a module up by its name.
    sys.modules[module.__name__] = module
    try:
        with importing_from(file.parent):
            exec(compile(source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == module.__file__
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        missing = f" for '{error.name}'" if isinstance(error, ImportError) and error.name else ""
        cause = f"Importing the file raised {type(error).__name__}{missing}."
        raise InputError(Problem(cause, "Run it with Python to see more.", line=line)) from error
    if not callable(function := getattr(module, name, None)):
        functions = (key for key, value in vars(module).items() if callable(value))
        raise refusal(f"The file has no function '{name}'.", suggest(name, functions), "callable")
    return function
