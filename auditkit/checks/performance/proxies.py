"""Which inputs stand in for a protected attribute, and how much of the gap in scores they carry."""

from collections.abc import Mapping

import numpy as np

from auditkit.checks.check import Check, Measure, Outcome, Reading
from auditkit.checks.performance.gaps import shared_out
from auditkit.checks.performance.groups import Groups, all_groups, group_problems
from auditkit.checks.performance.metrics import Scored, auc, stands_out
from auditkit.checks.performance.outcomes import ENOUGH, largest, reading
from auditkit.checks.performance.scorecard import alternate, bands, held_out_averages
from auditkit.data.names import fold
from auditkit.explainers.attribution import explained_rows
from auditkit.explainers.part import FEATURES, PROTECTED
from auditkit.explainers.study import Study
from auditkit.results.findings import Limits
from auditkit.results.performance import Gap, Proxies, Proxy
from auditkit.results.results import CheckText
from auditkit.results.wording import capital, fixed, percent

AUC = Measure("auc", "AUC of one input for a protected group", "higher", Limits(warn=0.7), bounds=(0, 1))
MOST_ROWS, LISTED = 4000, 8


def run(study: Study, limits: Mapping[str, Limits]) -> Outcome:
    pairs = [(groups, i) for groups in all_groups(study) for i in groups.others]
    among, tested = len(pairs) * len(study.names), list[tuple[Proxy, Groups, int, int]]()
    for groups, i in pairs:
        part = f"proxies/{groups.name}/{groups.labels[i]}"
        sides = [study.some_rows(part, MOST_ROWS, groups.codes == code) for code in (groups.reference, i)]
        if min(map(len, sides)) < ENOUGH:
            continue
        rows, member = np.concatenate(sides), np.repeat([0.0, 1.0], list(map(len, sides)))
        weights, half = study.sample.weights[rows], alternate(member, study.rng(part)) == 0
        for j, name in enumerate(study.names):
            if fold(name) != fold(groups.name):
                codes = bands(study, j, study.sample.table.values[rows, j], weights)
                if area := auc(Scored(held_out_averages(codes, member, weights, half), member, weights)):
                    proxy = Proxy(attribute=groups.name, group=groups.labels[i], feature=name, auc=area.estimate(among))
                    tested.append((proxy, groups, i, round(len(rows), -1)))
    if not tested:
        text = f"No input could be tested as a proxy: that takes two groups of {ENOUGH} or more."
        return Outcome([Reading(AUC, None, text, text, len(study.sample))])
    best: dict[tuple[str, str], tuple[Proxy, Groups, int, int]] = {}
    for entry in sorted(tested, key=lambda entry: -entry[0].auc.low):
        best.setdefault((entry[0].attribute, entry[0].feature), entry)
    ranked = sorted(best.values(), key=lambda entry: -entry[0].auc.value)
    strong = [_reading(study, *entry) for entry in ranked if stands_out(entry[0].auc, 0.5, limits[AUC.name])]
    # Two protected inputs can each reveal the other, and that is one finding.
    raised = list({frozenset(found.subject): found for found in reversed(strong)}.values())[::-1]
    gaps = []
    for groups in all_groups(study):
        found = [gap for i in groups.others if (gap := _gap(study, groups, i))]
        gaps += sorted(found, key=lambda gap: -min(abs(gap.total.low), abs(gap.total.high)))[:1]
    evidence = Proxies(strongest=[entry[0] for entry in ranked[:LISTED]], gaps=gaps)
    return Outcome(raised or [largest(_reading(study, *ranked[0]), limits[AUC.name].inner)], evidence)


def _between(study: Study, groups: Groups, group: int) -> str:
    return f"{study.terms.label(groups.name)} “{groups.labels[group]}” and “{groups.labels[groups.reference or 0]}”"


def _gap(study: Study, groups: Groups, group: int) -> Gap | None:
    if study.loaded is None:
        return None
    explained = explained_rows(study)
    codes, weights = groups.codes[explained.rows], study.sample.weights[explained.rows]
    own, other = ((explained.attribution.values[codes == c], weights[codes == c]) for c in (group, groups.reference))
    return shared_out(study, _between(study, groups, group), explained.attribution.scale, own, other)


def _reading(study: Study, proxy: Proxy, groups: Groups, group: int, rows: int) -> Reading:
    label = capital(study.terms.label(proxy.feature))
    strength = "says something about" if proxy.auc.low > 0.5 else "is the input that comes nearest to revealing"
    headline = f"{label} {strength} {study.terms.label(groups.name)}."
    message = f"{label} alone tells apart {_between(study, groups, group)} with an AUC of {fixed(proxy.auc.value)}."
    if gap := _gap(study, groups, group):
        share = gap.parts[proxy.feature].value / gap.total.value
        message += f" It {'carries' if share >= 0 else 'offsets'} {percent(abs(share))} of the gap in their scores."
    return reading(AUC, proxy.auc, headline, message, rows, (groups.name, proxy.feature))


PROXIES = Check(
    "proxies",
    CheckText(
        title="Proxies for protected attributes",
        question="Which inputs stand in for a protected attribute, and how much of the gap do they carry?",
        method="Each input, in bands, tells a group from the reference group on rows that it did not learn from. Its "
        "part of the gap in scores is the difference between the two groups’ mean SHAP values.",
        advice="Give a business reason for each strong proxy that carries much of a gap, or try the model without it.",
    ),
    (AUC,),
    run,
    needs=(PROTECTED, FEATURES),
    problems=group_problems,
)
