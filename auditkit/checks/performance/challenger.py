"""The model against another: the one in use, or a simple scorecard that the audit fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from auditkit.arrays import Floats, Ints
from auditkit.checks.check import Check, LimitOptions, Measure, Outcome, estimated
from auditkit.checks.performance.metrics import auc, auc_influence, paired, r2, r2_influence
from auditkit.checks.performance.outcomes import enough, event, known, too_few, turned
from auditkit.checks.performance.scorecard import fit_scorecard
from auditkit.checks.performance.swap import swap_set
from auditkit.data.sample import Sample
from auditkit.errors import Problem
from auditkit.explainers.attribution import explained_rows
from auditkit.explainers.part import OUTCOME, Need
from auditkit.explainers.study import Study, shared
from auditkit.models.options import ModelOptions
from auditkit.models.trees import with_trees
from auditkit.options import ColumnName
from auditkit.results.findings import Limits
from auditkit.results.performance import Challenger, Driver, with_interval
from auditkit.results.results import CheckText
from auditkit.results.wording import fixed

SHORTFALL = Measure("shortfall", "The challenger’s lead in AUC or R²", "higher", Limits(warn=0.03), bounds=(-1, 1))
DRIVERS = 10


class ChallengerOptions(LimitOptions):
    model: ModelOptions | None = Field(None, exclude=True)  # Published settings must hold no path.
    """The model to compare with, given like the audited one. With neither this nor `score`, a scorecard is fitted."""
    score: ColumnName | None = None
    """A column that holds the other model's scores."""
    higher_is: Literal["riskier", "safer"] | None = None
    """Which way those scores run. Left out: a probability is of the audited class, and points run like the model's."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.model and self.score:
            raise ValueError("Give 'model' or 'score', and not both.")
        return self


@dataclass(frozen=True, eq=False)
class Contest:
    name: str
    tested: Ints
    """The positions of the rows that both models score, among those with a known outcome."""
    scores: Floats
    """Rising with the event that is counted."""
    importance: dict[str, float]


def run(study: Study, limits: Mapping[str, Limits]) -> Outcome:
    nothing = too_few(study, SHORTFALL, "whether another model would do better")
    if not enough(study, known(study).rows):
        return nothing
    contest = _given(study) or _fitted(study)
    ours = known(study).rows.take(contest.tested)
    theirs = replace(ours, scores=contest.scores)
    metric, influence, name = (auc, auc_influence, "AUC") if study.classes else (r2, r2_influence, "R²")
    own, other, own_parts, other_parts = metric(ours), metric(theirs), influence(ours), influence(theirs)
    if not (enough(study, ours) and own and other and own_parts and other_parts):
        return nothing
    lead = paired(other_parts, own_parts).estimate()
    verb = (
        "better than"
        if lead.low > 0
        else "less well than"
        if lead.high < 0
        else "neither clearly better nor worse than"
    )
    headline = f"{contest.name} predicts {verb} the model."
    message = (
        f"{contest.name} reaches an {name} of {fixed(other.value, 3)}, and the model {fixed(own.value, 3)}, on the "
        f"same {len(ours):,} {study.terms.rows}. The challenger’s lead is {with_interval(lead, 3)}."
    )
    decides = study.classes and study.terms.output.cut_off is not None
    evidence = Challenger(
        name=contest.name,
        event=event(study),
        classes=study.classes,
        model=own.estimate(),
        challenger=other.estimate(),
        swap=swap_set(study, contest.tested, ours, contest.scores) if decides else None,
        drivers=_drivers(study, contest.importance or _rival_importance(study)),
    )
    return Outcome([estimated(SHORTFALL, lead, headline, message, len(ours))], evidence)


@shared
def _given(study: Study) -> Contest | None:
    options = study.options(ChallengerOptions)
    if study.rival:
        name, scores = f"The challenger ({study.rival.model.description})", study.rival.scores
    elif options.score:
        column, values = study.extra(options.score)
        name, scores = f"The score “{options.score}”", np.where(column.is_quantity(values), values, np.nan)
    else:
        return None
    scores = scores[known(study).positions]
    tested = np.flatnonzero(np.isfinite(scores))
    scores, sign = scores[tested], 1
    if study.classes:
        probability = ((scores >= 0) & (scores <= 1)).all()
        sign = 1 if probability else study.outcome_sign
        if options.higher_is:
            sign = 1 if (options.higher_is == "safer") == study.favourable else -1
    return Contest(name, tested, scores * sign * (-1 if turned(study) else 1), {})


def _usable(study: Study) -> list[int]:
    """Without a model, the inputs are whatever the file holds, and protected columns are taken to be none of them."""
    return [j for j, name in enumerate(study.names) if study.loaded or name not in study.settings.protected]


def _fitted(study: Study) -> Contest:
    card = fit_scorecard(study, _usable(study))
    source = "the reference sample" if card.on_reference else "other audit rows"
    return Contest(f"A simple scorecard fitted on {source}", card.tested, card.scores, card.importance)


def _importance(study: Study) -> dict[str, float]:
    return dict(zip(study.names, explained_rows(study).sizes.tolist(), strict=True))


def _rival_importance(study: Study) -> dict[str, float]:
    if study.rival is None or study.loaded is None:
        return {}
    rows = study.some_rows("challenger", 5000)
    sample = Sample(study.rival.table.take(rows), study.sample.weights[rows])
    model = with_trees(study.rival.model, sample.table)
    return _importance(replace(study, loaded=model, sample=sample, scores=study.rival.scores[rows]))


def _drivers(study: Study, theirs: dict[str, float]) -> list[Driver]:
    ours = _importance(study) if study.loaded and theirs else {}
    own_total, other_total = sum(ours.values()), sum(theirs.values())
    if not (own_total and other_total):
        return []
    drivers = [
        Driver(feature=name, model=ours.get(name, 0) / own_total, challenger=theirs.get(name, 0) / other_total)
        for name in ours | theirs
    ]
    return sorted(drivers, key=lambda driver: -max(driver.model, driver.challenger))[:DRIVERS]


def problems(study: Study) -> Iterator[Problem]:
    options, field = study.options(ChallengerOptions), ("checks", "challenger")
    if (contest := _given(study)) is None:
        return
    if options.score and not len(contest.tested) and len(known(study).rows):
        yield Problem(f"The column '{options.score}' does not hold numbers.", "Name a column of scores.", field=field)
    rows = replace(known(study).rows.take(contest.tested), scores=contest.scores)
    ours = auc(known(study).rows) if study.classes and enough(study, rows) else None
    # Read backwards, any challenger would lose. If both run backwards, the fault is for `discrimination` to tell.
    if ours and ours.value > 0.5 and (area := auc(rows)) and area.estimate().high < 0.5:
        cause = f"Read this way, the challenger ranks the outcomes backwards (AUC {area.value:.2f})."
        yield Problem(cause, "Say which way it runs: set higher_is to 'safer' or 'riskier'.", field=field)


def _has_contest(study: Study) -> bool:
    options = study.options(ChallengerOptions)
    return bool(options.model or options.score or _usable(study))


CHALLENGER = Check(
    "challenger",
    CheckText(
        title="Comparison with another model",
        question="Would the model in use, or a simple one, do better?",
        method="Both models score the same rows, and the difference in AUC (R² for a quantity) has a paired interval. "
        "Decisions are compared at equal approval rates. Unless the spec names a challenger, it is an additive "
        "scorecard on up to ten bands of each input, smoothed and never tested on rows that it learnt from.",
        advice="If the challenger leads, prefer it or say what else justifies the model. If a simple scorecard does "
        "as well, ask whether the complexity is needed.",
    ),
    (SHORTFALL,),
    run,
    ChallengerOptions,
    needs=(OUTCOME, Need(_has_contest, "inputs to fit a scorecard on, or another score (checks.challenger.score)")),
    problems=problems,
)
