"""How the loaders say no, and the limits past which they do."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from auditkit.errors import InputError, Problem

MAX_BYTES = 2**31
"""For a model's file, and for what a compressed one unpacks to."""
MAX_INPUTS = 100_000
MAX_CLASSES = 10_000
LABELS_ONLY = "The model gives only labels, and an audit needs scores."


def refusal(cause: str, remedy: str = "", option: str | None = None) -> InputError:
    """A fault in one of the `model` block's options or, without one, in the model itself."""
    return InputError(Problem(cause, remedy, field=("model", option) if option else ()))


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise refusal(f"The model is damaged: {fault}.", "Save or copy it again.")


@contextmanager
def parsing(kind: str, remedy: str = "Save or copy it again.") -> Iterator[None]:
    """Turn whatever a parser raises into a refusal. Its own words are left out, since they quote paths and data."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise refusal(f"The {kind} does not fit in memory.") from None
    except Exception as error:
        raise refusal(f"This is not a whole, readable {kind} ({type(error).__name__}).", remedy) from error


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise refusal(
            f"The model takes more than the limit of {MAX_BYTES // 2**20:,} MiB.", "Check that it is a model."
        )


def require_inputs(count: int) -> None:
    if count > MAX_INPUTS:
        raise refusal(f"The model has more inputs than the limit of {MAX_INPUTS:,}.", "Check that it is a model.")


def require_one_output(count: int) -> None:
    if count > 1:
        raise refusal(
            f"The model has {count} outputs, and an audit covers one.",
            "Give a function that returns the one to audit, as 'callable'.",
        )


def require_consent(allow_code: bool, what: str) -> None:
    if not allow_code:
        raise refusal(
            f"{what} can run any code when it is loaded.",
            "If you trust its source, pass --allow-code (in Python, allow_code=True).",
        )


def extra(module: str, name: str) -> Any:
    """Import a library that is installed only on request."""
    try:
        return import_module(module)
    except ImportError as error:
        raise refusal(
            f"This model needs {module.partition('.')[0]}, which is not installed.",
            f"Install auditkit's '{name}' extra, or run: pip install {module.partition('.')[0]}",
        ) from error
