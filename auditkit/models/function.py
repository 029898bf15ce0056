"""A Python function as a model: a DataFrame in, one number a row out."""

import hashlib
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from auditkit.data.table import Input, Table
from auditkit.errors import InputError, Problem, suggest
from auditkit.models.fitted import Fitted
from auditkit.models.inputs import input_names
from auditkit.models.options import ModelOptions
from auditkit.models.refusals import refusal


def from_function(function: Callable[[pd.DataFrame], Any], options: ModelOptions) -> Fitted:
    names = input_names(None, None, options)
    classes = tuple(options.classes or ())

    def scores(table: Table) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return numbers_from(function(table.frame()), len(table), len(classes))

    return Fitted(
        description=f"Python function {getattr(function, '__name__', type(function).__name__)}",
        inputs=None if names is None else tuple(map(Input, names)),
        scores=scores,
        output="probability" if classes and options.output is None else None,
        classes=classes,
    )


def numbers_from(result: Any, rows: int, class_count: int) -> Any:
    """What code of the user's returned, in the order of the rows that it was given."""
    if isinstance(result, pd.Series | pd.DataFrame) and result.index.sort_values().equals(pd.RangeIndex(rows)):
        result = result.sort_index()
    values = np.asarray(result)
    if values.dtype.kind in "bUS" or (values.dtype.kind == "O" and any(isinstance(v, str) for v in values.flat)):
        raise refusal("The model gives only labels, and an audit needs scores.", "Return a probability or a value.")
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
    # Both stay: the function may import its neighbours, or look up its own module, only when it is called.
    sys.modules[module.__name__] = module
    _prefer_neighbours(file.absolute().parent)
    try:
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


_folders: list[Path] = []


def _prefer_neighbours(folder: Path) -> None:
    """Two models audited in one process may each have a `helpers.py`. The second must not get the first one's."""
    for earlier in set(_folders) - {folder}:
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            file = Path(vars(module).get("__file__") or "") if isinstance(module, ModuleType) else Path()
            from_earlier = file == earlier / f"{top}.py" or file.is_relative_to(earlier / top)
            if from_earlier and ((folder / f"{top}.py").exists() or (folder / top / "__init__.py").exists()):
                del sys.modules[name]
    _folders.append(folder)
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
