"""A replay, a sweep or an ablation as a report prints it."""

from collections.abc import Sequence

from msgspec import Struct

from explorer.drift import display
from explorer.drift.results import Ablation, Result, Sweep
from explorer.phrases import count, listing
from explorer.statements import NotDone

_NOT_LISTED = ("no_change", "hash_only", "not_replayable")


class Section(Struct, frozen=True):
    """A part of a report that is a statement and a table."""

    title: str
    summary: str
    warnings: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[list[str]] = ()
    basis: str = "inferred"
    not_run: NotDone = []


def drift_result(title: str, result: Result) -> Section:
    """Its table leaves out the decisions that held."""
    if isinstance(result, Ablation):
        effort = display.describe_effort(result)
        summary = f"{display.ablation_summary(result)} ({result.node} in {result.graph}; {effort})"
        table = display.ablation_table(result)
    elif isinstance(result, Sweep):
        moving = [row for row in result.nodes if row.state != "steady"]
        steady = len(result.nodes) - len(moving)
        effort = display.describe_effort(result)
        summary = f"Steady: {steady:,} of {count(len(result.nodes), 'decision')} ({effort})."
        table = display.sweep_table(sorted(moving, key=lambda row: -(row.flip_rate or 0)))
    else:
        listed = [row for row in result.nodes if row.category not in _NOT_LISTED]
        categories = display.describe_categories(result).replace("_", " ")
        summary = f"{display.replay_summary(result)} With {result.settings}: {categories}."
        table = display.replay_table(listed, without="Note")
        table["Category"] = [row.category.replace("_", " ") for row in listed]
    if result.providers:
        summary += f" Providers asked: {listing(result.providers, 20)}."
    rows = [[str(cell or "") for cell in row] for row in zip(*table.values(), strict=True)]
    return Section(title, summary, display.caveats(result), list(table), rows, result.basis, result.not_run)
