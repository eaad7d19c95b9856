"""A replay, a sweep or an ablation as a report prints it. No recheck runs it again."""

from collections.abc import Iterator

from msgspec import Struct

from explorer.analysis.intervals import describe_rate
from explorer.drift.calls.ablation import Ablation
from explorer.drift.calls.verdicts import describe_others, sides_of
from explorer.drift.case_replay import ReplayReport
from explorer.drift.case_sweep import Sweep
from explorer.drift.graph_replay import REPLY, Outcome
from explorer.phrases import clip, count
from explorer.statements import NotDone, Statement
from explorer.times import describe_time
from explorer.traces.arguments import readable


class Section(Struct, frozen=True):
    """A part of a report that is a statement and a table."""

    title: str
    basis: str
    not_run: NotDone
    summary: str
    warnings: list[Statement]
    columns: list[str]
    rows: list[list[str]]


def drift_result(title: str, result: ReplayReport | Sweep | Ablation) -> Section:
    warnings = [each for each in result.warnings if each not in result.not_run]
    if isinstance(result, Ablation):
        summary, columns = (
            f"{result.summary} ({result.node} in {result.graph})",
            ["Withheld", "Flip rate (95%)", "Cause", "Instead"],
        )
        parts = [
            (f"{p.role}: {clip(readable(p.text), 200)}", p, "yes" if p.cause else "no") for p in result.parts
        ]
        rows = [
            [name, describe_rate(each.flip_rate, each.flip_interval), cause, describe_others(each.others)]
            for name, each, cause in (*parts, ("nothing (the control)", result.control, ""))
        ]
    elif isinstance(result, Sweep):
        warnings += map(str, result.stand_ins)
        moving = [node for node in result.nodes if node.state != "steady"]
        steady = len(result.nodes) - len(moving)
        summary = f"Steady over {result.extent()}: {steady:,} of {count(len(result.nodes), 'decision')}."
        columns = ["Decision", "Recorded", "Flip rate (95%)", "Blame (95%)", "Instead"]
        rows = [
            [
                f"{n.node} in {n.graph}",
                n.recorded or REPLY,
                *(describe_rate(*each) for each in n.rates),
                n.note or describe_others(n.others or {}),
            ]
            for n in sorted(moving, key=lambda node: -(node.flip_rate or 0))
        ]
    else:
        warnings += map(str, result.stand_ins)
        agreed = result.decision_agreement
        summary = (
            "Nothing was re-executed."
            if agreed is None
            else f"{agreed:.1%} agreement in {count(result.asked, 'decision')} asked again."
        )
        columns = ["Decision", "Category", "Recorded", "Replayed"]
        rows = [
            list(_cells(o))
            for o in result.nodes
            if o.category not in ("no_change", "hash_only", "not_replayable")
        ]
    return Section(
        title,
        result.basis,
        result.not_run,
        summary,
        warnings,
        columns,
        [[cell or "" for cell in row] for row in rows],
    )


def _cells(outcome: Outcome) -> Iterator[str | None]:
    yield from (f"{outcome.node} in {outcome.graph}", outcome.category.replace("_", " "))
    was, now = sides_of(outcome)
    yield from (was, f"{now} (kept from {describe_time(outcome.kept_at)})" if outcome.kept_at else now)
