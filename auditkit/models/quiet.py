"""A model is called thousands of times in an audit, and LightGBM for one repeats its warnings on each call."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

_lock, _silence, _callers = threading.Lock(), ExitStack(), 0


@contextmanager
def quietly() -> Iterator[None]:
    """Drop warnings and printing. Both are global, so the first thread in turns them off and the last out restores."""
    global _callers
    with _lock:
        if not _callers:
            _silence.enter_context(warnings.catch_warnings(action="ignore"))
            _silence.enter_context(redirect_stdout(io.StringIO()))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _silence.close()
