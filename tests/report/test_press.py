import os
from contextlib import closing
from functools import partial

import pytest

from auditkit.report import press
from auditkit.workers import CAN_FORK, Worker

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="nothing is forked here")


def test_a_worker_answers_from_another_process_and_keeps_its_error():
    with closing(Worker(lambda: 1 / 0)) as worker:
        for _ in range(2):
            with pytest.raises(ZeroDivisionError):
                worker.result()
        assert worker.call(os.getpid) != os.getpid()
        assert worker.call(partial(pow, 2, 5)) == 32


@pytest.mark.parametrize("drawers", [0, 1, 3])
def test_drawings_come_back_in_order(monkeypatch, drawers):
    monkeypatch.setattr(press, "_drawers", drawers)
    with press.in_background(str, [(i,) for i in range(7)]) as results:
        assert results() == list("0123456")
