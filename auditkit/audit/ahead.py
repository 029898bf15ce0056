"""In a command, work that needs no model runs in a second process while the first is busy with the model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study
from auditkit.report import press
from auditkit.workers import Worker

DoneAhead = Callable[[Explainer], dict[Hashable, Any]]
"""Waits for an explainer's early work, and gives it as entries for `Study.computed`."""


@contextmanager
def working_ahead(study: Study, explainers: Sequence[Explainer]) -> Iterator[DoneAhead]:
    def work(ahead: Callable[[Study], None]) -> dict[Hashable, Any]:
        known = set(study.computed)
        ahead(study)
        return {key: value for key, value in study.computed.items() if key not in known}

    def done_ahead(explainer: Explainer) -> dict[Hashable, Any]:
        if explainer.name in workers:
            with suppress(Exception):  # The work is then done here, where a fault becomes a finding.
                return dict(workers[explainer.name].result())
        return {}

    with ExitStack() as stack:
        workers = {
            explainer.name: stack.enter_context(closing(Worker(partial(work, explainer.ahead))))
            for explainer in explainers[1:]
            if explainer.ahead and press.is_open()
        }
        yield done_ahead
