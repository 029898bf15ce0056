"""The real rows that a spec asks for by id. They are the only ones that a report ever holds."""

from collections.abc import Iterator

import numpy as np

from auditkit.errors import Problem
from auditkit.explainers.cases import real_case
from auditkit.explainers.study import Study
from auditkit.results.governance import RealCase


def case_problems(ids: list[str], study: Study) -> Iterator[Problem]:
    if ids and (study.sample.ids is None or study.loaded is None):
        yield Problem("Real cases need a model, and a column of ids (data.id).", field=("report", "cases"))
        return
    for place, wanted in enumerate(ids):
        if (count := np.count_nonzero(study.sample.ids == wanted)) != 1:
            cause = f"{count:,} rows have this id." if count else "No row has this id."
            yield Problem(cause, "Name one row, as the data spells it.", field=("report", "cases", place))


def real_cases(ids: list[str], study: Study) -> list[RealCase]:
    return [
        RealCase(id=wanted, case=real_case(study, int(np.argmax(study.sample.ids == wanted))))
        for wanted in dict.fromkeys(ids)
    ]
