"""In a command, work that needs no model runs in a second process while the first is busy with the model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

from auditkit.explainers.part import Explainer
from auditkit.explainers.study import Study
from auditkit.report import press
from auditkit.workers import Worker


@contextmanager
def working_ahead(study: Study, explainers: Sequence[Explainer]) -> Iterator[Callable[[Explainer], None]]:
    """Gives the function that waits for an explainer's early work, and puts it into the study."""

    def work(ahead: Callable[[Study], None]) -> dict[Hashable, Any]:
        known = set(study.computed)
        ahead(study)
        return {key: value for key, value in study.computed.items() if key not in known}

    def catch_up(explainer: Explainer) -> None:
        if explainer.name in workers:
            with suppress(Exception):  # The work is then done here, where a fault becomes a finding.
                study.computed.update(workers[explainer.name].result())

    with ExitStack() as stack:
        workers = {
            explainer.name: stack.enter_context(closing(Worker(partial(work, explainer.ahead))))
            for explainer in explainers[1:]
            if explainer.ahead and press.is_open()
        }
        yield catch_up
