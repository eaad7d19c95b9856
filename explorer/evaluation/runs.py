"""One row for each run of an agent, and what follows from all of them."""

import math
import os
import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from explorer.analysis.intervals import Interval, wilson
from explorer.errors import ArgumentError
from explorer.inputs.values import word
from explorer.model import Case, Finding, each_graph
from explorer.phrases import as_text, count, listing
from explorer.rules.audit import audit_case, title_of_kind
from explorer.rules.own_rules import Rules
from explorer.statements import Statement, stated
from explorer.traces.calls.usage import Usage, total_of
from explorer.traces.effects.tool_kinds import by_name
from explorer.traces.graph import TraceGraph, traces_among
from .associations import Association, Judged, Trait, associations_in, tally_of
from .costs import Spending, cost_of, spending_by
from .expected import KINDS, Mismatch, Mismatches
from .measures import Measures, labels_of, measures_of
from .prices import Prices
from .reasons import Ended, Reason, reasons_in

_SCORE = re.compile(r"scores\.(.+)\.value")
_VERDICTS: dict[str, bool] = {
    **dict.fromkeys(
        ("1", "true", "yes", "pass", "passed", "success", "succeeded", "resolved", "correct", "c"), True
    ),
    **dict.fromkeys(("0", "false", "no", "fail", "failed", "failure", "unresolved", "incorrect", "i"), False),
}


class Score(Struct, frozen=True):
    """As its file records it."""

    scorer: str
    value: Any
    target: str | None = None

    def __str__(self) -> str:
        return f"{self.scorer}: {as_text(self.value)}" + (f" (target: {self.target})" if self.target else "")


class AgentRun(Struct, frozen=True):
    graph: str
    task: str | None
    trial: int | str | None
    request: str | None
    success: bool | None
    reward: float | None
    calls: int
    failures: int
    findings: int
    tokens: int | None
    started: datetime | None
    seconds: float | None
    missing: list[Mismatch] | None
    other_arguments: list[Mismatch] | None
    extra: list[Mismatch] | None
    group: int
    """The same for the trials of one task."""
    traits: list[Trait]
    usage: Usage | None = None
    cost: float | None = None
    """In US dollars, at list prices. None for a model without one."""
    score: Score | None = None
    error: str | None = None
    """If its file says that it ended in one."""
    under_way: bool = False

    def without_text(self) -> "AgentRun":
        """Without its request, and without the arguments of its mismatches."""
        bare = {
            kind: [replace(mismatch, arguments=None, expected=None) for mismatch in getattr(self, kind)]
            for kind in KINDS
            if getattr(self, kind)
        }
        return replace(self, request=None, traits=[], score=None, error=None, **bare)


class RunOptions(Struct, frozen=True):
    """What a reviewer chose."""

    ignore_tools: tuple[str, ...] = ()
    success: str | None = None


class MismatchCount(Struct, frozen=True):
    kind: str
    tool: str
    calls: int
    runs: int


class RunTable(Struct, frozen=True):
    runs: list[AgentRun]
    pass_hat_k: list[float]
    """From k = 1 to the fewest trials that any task has."""
    pass_hat_k_intervals: list[Interval]
    mismatches: list[MismatchCount]
    associations: list[Association]
    warnings: list[Statement]
    by_model: list[Spending] = []
    by_day: list[Spending] = []
    reasons: list[Reason] = []
    unexplained: int = 0
    """Failed runs that have none of these reasons."""
    look_ups: list[str] = []
    """The tools that are left out of the reasons, and of the mismatches that are tried against failure."""

    @property
    def failed(self) -> int:
        return sum(run.success is False for run in self.runs)

    @property
    def remarks_on_reasons(self) -> list[Statement]:
        remarks = [stated("failures_unexplained", number=self.unexplained)] if self.unexplained else []
        mismatched = {each.tool for each in self.mismatches}
        if left_out := [tool for tool in self.look_ups if tool in mismatched]:
            remarks.append(stated("look_ups_left_out", tools=left_out))
        return remarks

    @property
    def statement(self) -> str:
        tally, tasks = Counter(run.success for run in self.runs), len({run.group for run in self.runs})
        words = f"{count(len(self.runs), 'run')} of {count(tasks, 'task')}"
        if tally[None] == len(self.runs):
            return f"{words}. No pass or fail is recorded, and none is guessed."
        unknown = f", and {tally[None]:,} have no pass or fail" if tally[None] else ""
        return f"{words}: {tally[True]:,} succeeded, {tally[False]:,} failed{unknown}."

    @property
    def passes(self) -> list[str]:
        pairs = enumerate(zip(self.pass_hat_k, self.pass_hat_k_intervals, strict=True), 1)
        return [f"pass^{k} {share:.3f} ({low:.2f} to {high:.2f})" for k, (share, (low, high)) in pairs]


def list_runs(
    case: Case,
    ignore_tools: Iterable[str] = (),
    *,
    success: str | None = None,
    rules: Rules | None = None,
    prices: str | os.PathLike[str] | None = None,
) -> RunTable:
    """The runs of a case's traces. `success` names a recorded field to go by, in place of the reward."""
    case = rules.applied_to(case) if rules else case
    traces = case.only(traces_among(case.graphs.values()))
    listed = Prices.load(prices)
    return run_table(case, audit_case(traces, own=rules).findings, frozenset(ignore_tools), success, listed)


def _acting_tools(case: Case, graph: TraceGraph) -> dict[str, bool]:
    acts: dict[str, bool] = {}
    for call in graph.calls.values():
        acts[call.step.name] = acts.get(call.step.name) or graph.is_action(call, case.actions) is not False
    return acts


def _look_ups_in(case: Case, measures: Sequence[Measures]) -> list[str]:
    """The tools of which no call acts. One that is only expected goes by its name."""
    acts: dict[str, bool] = {}
    for _, own in each_graph(case, traces_among(case.graphs.values()), _acting_tools):
        acts |= {tool: acts.get(tool) or does for tool, does in own.items()}
    return [
        tool
        for tool in _tools_in(measures)
        if not acts.get(tool, case.actions.get(tool, by_name(tool)) is not False)
    ]


def _successes(
    graphs: Sequence[TraceGraph], measures: Sequence[Measures], field: str | None, warnings: list[Statement]
) -> list[bool | None]:
    if field is None:
        if partial := sum(run.reward not in (None, 0, 1) for run in measures):
            warnings.append(stated("partial_rewards", number=partial))
        return [graph.success for graph in graphs]
    labels = [run.labels for run in measures]
    if not any(field in each for each in labels):
        known = listing(success_fields(labels), 30) or "none"
        raise ArgumentError(
            f"No run has the field {field!r}. Those that could say whether it succeeded: {known}."
        )
    found = [_verdict(each.get(field)) for each in labels]
    if odd := sum(field in each and verdict is None for each, verdict in zip(labels, found, strict=True)):
        warnings.append(stated("success_field_unread", number=odd, field=field))
    return found


def score_of(labels: Mapping[str, Any], reward: float | None, field: str | None) -> Score | None:
    """That of the field that a reviewer chose, or else the one that its reward is from."""
    name = field or next((name for name in labels if _SCORE.fullmatch(name)), None)
    if name is not None and name in labels:
        scorer = _SCORE.fullmatch(name)
        return Score(scorer[1] if scorer else name, labels[name], labels.get("target"))
    return None if field or reward is None else Score("reward", reward)


def success_of(graph: TraceGraph, field: str | None) -> bool | None:
    return _verdict(labels_of(graph).get(field)) if field else graph.success


def _verdict(value: object) -> bool | None:
    return _VERDICTS.get((word(value) or "").strip().lower())


def success_fields(labels: Iterable[dict[str, Any]]) -> list[str]:
    fitting: dict[str, bool] = {}
    for each in labels:
        for name, value in each.items():
            fitting[name] = fitting.get(name, True) and _verdict(value) is not None
    return [
        name
        for name, fits in fitting.items()
        if fits and name not in ("trial", "task_id", "id", "seed", "target")
    ]


def _groups(graphs: Sequence[TraceGraph], measures: Sequence[Measures]) -> Iterator[int]:
    """By the task's id and wording, or else by the request. Two benchmarks may both have a task 1."""
    wordings: dict[str | None, str | None] = {}
    for run in (run for run in measures if run.task_text):
        wordings.setdefault(run.task, run.task_text)
    numbers: dict[Hashable, int] = {}
    for graph, run in zip(graphs, measures, strict=True):
        key: Hashable = graph
        if run.task:
            key = run.task, run.task_text or wordings.get(run.task)
        elif run.request:
            key = graph.task
        yield numbers.setdefault(key, len(numbers))


def _traits(
    run: Measures, findings: Sequence[Finding], found: Mismatches | None, look_ups: Container[str]
) -> Iterator[Trait]:
    yield from (Trait("tool", tool) for tool in run.called)
    yield from (Trait("failure", name) for tool in run.failed for name in (tool, None))
    for finding in findings:
        title = title_of_kind(finding.kind).lower()
        yield Trait("rule", finding.rule) if finding.rule else Trait("finding", title)
    for kind, listed in zip(KINDS, found or (), strict=False):
        tools = (mismatch.tool for mismatch in listed if mismatch.tool not in look_ups)
        yield from (Trait(kind, name) for tool in tools for name in (tool, None))
    if run.ended_in_error:
        yield Trait("error", None)


def _run(
    graph: TraceGraph,
    run: Measures,
    group: int,
    success: bool | None,
    findings: Sequence[Finding],
    options: RunOptions,
    look_ups: Container[str],
) -> AgentRun:
    found = run.mismatches and run.mismatches.without(options.ignore_tools)
    traits = dict.fromkeys(_traits(run, findings, found, look_ups))
    usage = total_of(charge.usage for charge in run.charges) if run.charges else None
    trial = run.trial
    return AgentRun(
        graph.id,
        run.task,
        int(trial) if trial and trial.isdecimal() and len(trial) < 10 else trial,
        run.request,
        None if graph.is_under_way else success,
        run.reward,
        graph.call_count,
        len(run.failed),
        len(findings),
        usage.total if usage else None,
        run.started,
        run.seconds,
        found and found.missing,
        found and found.other_arguments,
        found and found.extra,
        group,
        [trait for trait in traits if trait.name not in options.ignore_tools],
        usage,
        cost_of(run.charges),
        score_of(run.labels, run.reward, options.success),
        run.error,
        graph.is_under_way,
    )


def run_table(
    case: Case,
    findings: Iterable[Finding],
    ignored: frozenset[str],
    success: str | None,
    prices: Prices | None,
) -> RunTable:
    """Without `prices` it has tokens, and no money."""
    graphs, warnings = traces_among(case.graphs.values()), list[Statement]()
    if others := len(case.graphs) - len(graphs):
        warnings.append(stated("left_out_no_runs", number=others))
    if under_way := sum(graph.is_under_way for graph in graphs):
        warnings.append(stated("runs_under_way", number=under_way))
    measures = measures_of(case, prices)
    if ignored and (unknown := ignored.difference(_tools_in(measures))):
        warnings.append(stated("ignored_tools_unknown", tools=sorted(unknown)))
    found: dict[str | None, list[Finding]] = {}
    for finding in findings:
        found.setdefault(finding.graph, []).append(finding)
    successes = _successes(graphs, measures, success, warnings)
    has_expected = any(run.mismatches is not None for run in measures)
    look_ups = _look_ups_in(case, measures) if has_expected else []
    options = RunOptions(tuple(ignored), success)
    runs = [
        _run(graph, run, group, verdict, found.get(graph.id, ()), options, look_ups)
        for graph, run, group, verdict in zip(
            graphs, measures, _groups(graphs, measures), successes, strict=True
        )
    ]
    spent = [charge for run in measures for charge in run.charges]
    unpriced = dict.fromkeys(
        charge.model or stated("unnamed_model") for charge in spent if charge.cost is None
    )
    if prices and unpriced:
        warnings.append(stated("costs_unknown", models=list(unpriced)))

    judged = [Judged(run.group, run.success, run.traits) for run in runs if run.success is not None]
    trials, wins = tally_of(judged)
    depth = min(trials.values(), default=0)
    passes = [
        sum(math.comb(wins[task], k) / math.comb(n, k) for task, n in trials.items()) / len(trials)
        for k in range(1, depth + 1)
    ]
    if depth < max(trials.values(), default=0):
        warnings.append(stated("uneven_trials", fewest=depth, most=max(trials.values())))
    mismatched = [
        (kind, each.tool, run.graph) for run in runs for kind in KINDS for each in getattr(run, kind) or ()
    ]
    calls, in_runs = (Counter(each[:2] for each in some) for some in (mismatched, dict.fromkeys(mismatched)))
    return RunTable(
        runs,
        passes,
        [wilson(share * len(trials), len(trials)) for share in passes],
        [MismatchCount(*key, calls[key], number) for key, number in in_runs.most_common()],
        associations_in(judged) if 0 < wins.total() < len(judged) else [],
        warnings,
        spending_by(attrgetter("model"), spent),
        spending_by(attrgetter("day"), spent),
        *reasons_in([Ended(run.graph, run.success, run.traits) for run in runs if run.success is not None]),
        look_ups,
    )


def _tools_in(measures: Iterable[Measures]) -> list[str]:
    """All that are called or expected."""
    return sorted({tool for run in measures for tool in (*run.called, *run.expected) if tool})


def choices_in(case: Case, prices: Prices | None) -> tuple[list[str], list[str]]:
    """The tools that could be left out, and the fields that could say whether a run succeeded."""
    measures = measures_of(case, prices)
    return _tools_in(measures), success_fields(run.labels for run in measures)


def counterpart(table: RunTable, graph: str) -> AgentRun | None:
    """Another trial of the same task: one that ended otherwise, if there is one."""
    own = next((run for run in table.runs if run.graph == graph), None)
    if own is None:
        return None
    others = [run for run in table.runs if run.group == own.group and run is not own]
    return max(others, key=lambda run: run.success not in (None, own.success), default=None)
