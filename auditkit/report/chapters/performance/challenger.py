"""How another model compares."""

from collections.abc import Iterator

from auditkit.report.blocks import Block, Table
from auditkit.report.chapters.performance.common import outcome_level
from auditkit.results.performance import Challenger
from auditkit.results.record import Estimate
from auditkit.results.results import Results
from auditkit.results.wording import capital, percent

SWAPS = ("Both approve", "Only the model approves", "Only the challenger approves", "Both decline")
HIDDEN = {True: "under 10 of them", False: "all but under 10 of them", None: "not shown"}


def challenger_tables(results: Results, found: Challenger) -> Iterator[Block]:
    if swap := found.swap:
        rounded = any(rate is None and count != 0 for rate, count in zip(swap.rates, swap.counts, strict=True))

        def said(count: int | None, rate: Estimate | None, few: bool | None) -> str:
            if rate is None:
                return "–" if count == 0 else HIDDEN[few]
            value, low, high = (percent(each, 0 if rounded else 1) for each in (rate.value, *rate.interval))
            return f"{'about ' * rounded}{value} ({low} to {high})"

        yield Table(
            "swap_set",
            "The two models’ decisions at equal approval rates"
            if swap.moved is None
            else f"At equal approval rates, {percent(swap.moved)} of decisions would change",
            ["Decision", "Rows", capital(outcome_level(found))],
            [
                [name, "under 10" if count is None else f"{count:,}", said(count, rate, few)]
                for name, count, rate, few in zip(SWAPS, swap.counts, swap.rates, swap.few, strict=True)
            ],
            caption="Only rows with an outcome are counted, so nothing is known of applicants who were never booked."
            + " Rates are rounded or hidden so that no count of under ten can be worked out." * rounded
            + " Counts are rounded to tens." * swap.rounded,
        )
    if found.drivers:
        label, widest = results.terms.label, max(found.drivers, key=lambda d: abs(d.model - d.challenger))
        yield Table(
            "challenger_drivers",
            f"Among their main inputs, the two differ most on {label(widest.feature)}",
            ["Share of all contributions", "Model", "Challenger"],
            [[label(d.feature), percent(d.model, 0), percent(d.challenger, 0)] for d in found.drivers],
        )
