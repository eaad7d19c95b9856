"""The words and the table of each result, which the command, the page and the report all show."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from explorer.analysis.intervals import Interval, in_percent
from explorer.phrases import clip, count, listing
from explorer.statements import Statement, stated
from explorer.times import describe_time
from explorer.traces.arguments import readable
from explorer.traces.sourced_values import SOURCE_WORDS
from .calls.verdicts import describe_choice
from .results import NOT_RUN, AblatedPart, Ablation, NodeSweep, Outcome, Replay, Result, Sweep

Table = dict[str, list[Any]]
"""Cells by heading. A column that would be empty is left out."""
_VERDICTS = {
    "cause": "yes",
    "arguments": "of the arguments",
    "cleared": "no",
    "outranked": "not the top one",
    "not_tested": "not tested",
}


class Rate(NamedTuple):
    share: float
    interval: Interval

    def __str__(self) -> str:
        return f"{self.share:.0%} ({in_percent(self.interval)})"


def caveats(result: Result) -> list[Statement]:
    """What is to be said besides `not_run`."""
    stand_ins = [
        stated("drift_stand_in", name=fit.name, provider=fit.provider, same=fit.reproduced, of=fit.records)
        for fit in ([] if isinstance(result, Ablation) else result.stand_ins)
    ]
    return stand_ins + [warning for warning in result.warnings if warning not in result.not_run]


def describe_calls(result: Result) -> str:
    calls = count(result.provider_calls, "provider call")
    if result.kept_replies:
        return f"{calls}, and {count(result.kept_replies, 'kept reply', 'kept replies')}"
    return calls


def describe_effort(result: Sweep | Ablation, graph: str | None = None) -> str:
    """The seeds and the calls, and which intervals go with them."""
    if isinstance(result, Sweep):
        seeds = result.extent(graph)
        if any(row.left_early for row in result.nodes if graph in (None, row.graph)):
            seeds += " (enough for the ranking)"
    else:
        seeds = f"{'up to ' if result.stop_early else ''}{count(result.seeds, 'seed')}"
    intervals = ", anytime-valid intervals" if result.stop_early else ""
    return f"{seeds}, {describe_calls(result)}{intervals}"


def replay_summary(result: Replay) -> str:
    if result.decision_agreement is None:
        return "Nothing was re-executed, so this says nothing about drift."
    when = " asked again"
    if result.kept:
        when = f": {result.asked - result.kept:,} asked now, and {result.kept:,} kept from an earlier run"
    summary = f"{result.decision_agreement:.1%} agreement in {count(result.asked, 'decision')}{when}."
    return f"{summary} {result.hash_changed:.1%} of hashes changed." if result.has_hashes else summary


def describe_categories(result: Replay) -> str:
    return ", ".join(f"{category}: {number:,}" for category, number in result.categories.items())


def ablation_summary(result: Ablation) -> str:
    def named(part: AblatedPart) -> str:
        return f"{SOURCE_WORDS[part.role]} (“{clip(readable(part.text), 50)}”)"

    subject = result.recorded or "the reply"
    if not result.tested:
        return f"No part was tested, so this says nothing about what {subject} depended on."
    among = "" if result.tested == len(result.parts) else f" of the {result.tested:,} tested"
    if causes := [named(part) for part in result.parts if part.cause]:
        return f"{result.recorded or 'The reply'} depended on {listing(causes, 3)}."
    if moved := [named(part) for part in result.parts if part.changes_arguments]:
        arguments = f"The arguments of {subject} depended on {listing(moved, 3)}."
        return f"No one part{among} is shown to change the choice. {arguments}"
    return f"No one part{among} is shown to be a cause of {subject}."


def replay_table(rows: Sequence[Outcome], without: str) -> Table:
    """No display has room for both the "Seed" and the "Note"."""
    table: Table = {
        "Graph": [row.graph for row in rows],
        "Node": [row.node for row in rows],
        "Recorded": [_answer(row, row.recorded, row.recorded_arguments) for row in rows],
        "Replayed": [_replayed(row) for row in rows],
        "Category": [row.category for row in rows],
        "Basis": [row.basis for row in rows],
        "Seed": [_seeds(row) for row in rows],
        "Kept from": [row.kept_at and describe_time(row.kept_at) for row in rows],
        "Note": [str(row.note) for row in rows],
    }
    del table[without]
    return _filled(table)


def sweep_table(rows: Sequence[NodeSweep]) -> Table:
    table: Table = {
        "Graph": [row.graph for row in rows],
        "Node": [row.node for row in rows],
        "Recorded": [row.recorded_name for row in rows],
        "Flip rate": [_rate(row.flip_rate, row.flip_interval) for row in rows],
        "Blame": [_rate(row.blame, row.blame_interval) for row in rows],
        "Other arguments": [_rate(row.arguments_rate, row.arguments_interval) for row in rows],
        "Instead": [_shares(_instead(row)) for row in rows],
        "Note": [row.note and str(row.note) for row in rows],
    }
    return _filled(table)


def ablation_table(result: Ablation) -> Table:
    """Its last row is the control."""
    rows = [*result.parts, result.control]
    is_uneven = any(row.runs < result.seeds for row in rows)
    withheld = [f"{part.role}: {clip(readable(part.text), 200)}" for part in result.parts]
    table: Table = {
        "Withheld": [*withheld, "nothing (the control)"],
        "Flip rate": [_rate(row.flip_rate, row.flip_interval) for row in rows],
        "Other arguments": [_rate(row.arguments_rate, row.arguments_interval) for row in rows],
        "Cause": [*(_VERDICTS[part.state] for part in result.parts), None],
        "Runs": [f"{row.runs:,}" if is_uneven else None for row in rows],
        "Instead": [_shares(row.others) for row in rows],
    }
    return _filled(table)


def _instead(row: NodeSweep) -> dict[str, float]:
    """The other answers that were given, with their shares, the commonest first."""
    if row.is_model_call:
        return row.others
    return {answer: times / row.runs for answer, times in row.spread.most_common() if answer != row.recorded}


def _filled(table: Table) -> Table:
    return {heading: cells for heading, cells in table.items() if any(cells)}


def _answer(row: Outcome, answer: str | None, arguments: Any) -> str | None:
    return describe_choice(answer, arguments) if row.is_model_call else answer


def _replayed(row: Outcome) -> str | None:
    """A recorded answer that was only carried on must not stand as the replayed one."""
    if row.category in NOT_RUN:
        return "(not replayed)"
    return _answer(row, row.replayed, row.replayed_arguments)


def _seeds(row: Outcome) -> str | None:
    if row.seed is None or row.decision_agreed is None:
        return None
    return str(row.seed) if row.recorded_seed in (None, row.seed) else f"{row.recorded_seed} → {row.seed}"


def _rate(share: float | None, interval: Interval | None) -> Rate | None:
    return None if share is None or interval is None else Rate(share, interval)


def _shares(answers: Mapping[str, float]) -> str | None:
    return listing((f"{clip(answer, 70)} ({share:.0%})" for answer, share in answers.items()), 3) or None
