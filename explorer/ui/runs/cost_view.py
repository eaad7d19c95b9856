"""Tokens and money, by model, by day and by run."""

from explorer.evaluation.costs import in_dollars, spending_rows
from explorer.evaluation.runs import RunTable
from explorer.model import Ref
from explorer.phrases import clip, count
from explorer.traces.calls.usage import total_of
from explorer.traces.graph import ROOT
from explorer.ui.widgets import links, markup

_DEAREST, _DAYS = 10, 62


def show(runs: RunTable) -> None:
    counted = [run for run in runs.runs if run.usage]
    if not counted:
        return markup.info("These runs do not record their tokens.")
    usage = total_of(part.usage for part in runs.by_model)
    known = [part.cost for part in runs.by_model if part.cost is not None]
    extent = "at list prices" if len(known) == len(runs.by_model) else "for the models with a price"
    markup.figures(
        (in_dollars(sum(known)) if known else "Unknown", extent if known else "cost"),
        (f"{usage.total:,}", "tokens"),
        (f"{usage.cache_read / usage.total:.0%}", "of them read from the cache"),
    )
    uncounted = len(runs.runs) - len(counted)
    markup.line(
        "A subscription or a discount is not known to the log. ",
        f"{count(uncounted, 'run')} record no tokens. " if uncounted else None,
        markup.badge("inferred"),
    )
    markup.section("By model", markup.grid(*spending_rows("Model", runs.by_model)))
    earlier = len(runs.by_day) - _DAYS
    more = markup.muted(f"The runs command lists {count(earlier, 'earlier day')}.") if earlier > 0 else None
    markup.section("By day", markup.grid(*spending_rows("Day", runs.by_day[-_DAYS:])), more)
    rows = [
        (
            links.to(Ref(run.graph, ROOT), clip(run.request or run.graph, 90)),
            f"{run.tokens:,}",
            in_dollars(run.cost) or "unknown",
        )
        for run in sorted(counted, key=lambda run: (run.cost or 0, run.tokens), reverse=True)[:_DEAREST]
    ]
    markup.section("The dearest runs", markup.grid(("Request", "Tokens", "Cost"), rows))
