"""Forked processes that never outlive their parent."""

import multiprocessing
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

CAN_FORK = sys.platform == "linux"
"""Elsewhere a fork is unsafe or absent, and a fresh interpreter would cost more than it saved."""


class Worker:
    """It inherits `first`, which need not pickle. Unlike a pool's process, it stops if its parent is killed."""

    def __init__(self, first: Callable[[], Any]) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._pipe, first))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's idle threads.
            self._process.start()
        theirs.close()
        self._outcome: tuple[Exception | None, Any] | None = None

    def call(self, job: Callable[[], Any]) -> Any:
        """The outcome of `first` is dropped if nobody has asked for it."""
        if self._outcome is None:
            self._pipe.recv()
        self._outcome = None
        self._pipe.send(job)
        return self.result()

    def result(self) -> Any:
        error, value = self._outcome = self._outcome or self._pipe.recv()
        if error is not None:
            raise error
        return value

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, parents_end: Connection, job: Callable[[], Any]) -> None:
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_outcome(job))
            job = pipe.recv()


def _outcome(job: Callable[[], Any]) -> tuple[Exception | None, Any]:
    try:
        return None, job()
    except Exception as error:
        error.add_note(traceback.format_exc())
        return error, None
