"""Compares two sets of runs. docs/gate.md has the method and its measured error rates."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from explorer.analysis.share_tests import Tally
from explorer.analysis.stratified import LEVEL, holm
from explorer.evaluation.partings import parting_of
from explorer.evaluation.prices import Prices
from explorer.evaluation.runs import AgentRun
from explorer.model import Case, Finding
from explorer.rules.audit import title_of_kind
from explorer.rules.own_rules import Rules
from explorer.statements import Statement, stated
from .results import Gate, Measure, Verdict, WorseTask
from .rises import Counts, Reach, Rise, rise_in
from .sides import Side, Task, is_paired, side_of, tasks_of

_GROSS = 0.5
"""Runs that could not show a drop of this much are too few."""
_WORTH_SHOWING = 0.2
_TRIED = 4
"""Of a task's runs on each side, for the pair that differs least."""


class Question(NamedTuple):
    name: str
    title: str
    counts: list[Counts]
    on_first_breach: bool = False


def compare_runs(
    base: Case, new: Case, rules: tuple[Rules | None, Rules | None], success: str | None, prices: Prices
) -> Gate:
    """The rules of the two sides differ only in what one judge said of each."""
    before = side_of(base, "base", rules[0], success, prices)
    after = side_of(new, "new", rules[1], success, prices)
    tasks = tasks_of(before, after)
    paired = is_paired(tasks)
    compared = [task for task in tasks if task.base and task.new] if paired else tasks
    missing = [task for task in tasks if not task.new and (paired or task.base[0].task)]
    is_judged = any(run.success is not None for run in before.runs)
    failures = [task.counts(_has_not_passed, _has_not_passed) for task in compared]
    questions = [_failed_calls(compared), *_of_findings(before, after, compared)]
    measures = measures_of(failures if is_judged else None, questions, paired)
    reach = Reach(failures, is_paired=paired) if is_judged else None
    least = reach.least_drop if reach else None
    doubts = list(
        _doubts(after, compared, missing, least, paired) if is_judged else [stated("gate_without_success")]
    )
    worse = [measure.title for measure in measures if measure.regressed]
    verdict: Verdict = "regressed" if worse else "too_few" if doubts else "no_regression_shown"
    added = [task.name for task in tasks if paired and not task.base]
    return Gate(
        verdict=verdict,
        reasons=[stated("gate_regressed", measures=worse)] if worse else [*doubts, *_reach_of(reach, after)],
        measures=[*measures, *_for_information(compared)],
        worse_tasks=_worse_tasks(before, after, compared) if paired else [],
        missing_tasks=[task.name for task in missing],
        new_tasks=added,
        paired=paired,
        runs=(len(before.runs), len(after.runs)),
        least_drop=least,
        warnings=[
            *_warnings(tasks, missing, added, paired, is_judged),
            *(
                stated("gate_by_judge", rule=rule.id, model=rule.judge.model)
                for rule in after.audit.rules
                if rule.judge
            ),
        ],
    )


def _has_not_passed(run: AgentRun) -> bool:
    return not run.success


def _failed_calls(tasks: Sequence[Task]) -> Question:
    """Runs are parted at the count that parts those of both sides most evenly, which favours neither."""
    counts = Counter(run.failures for task in tasks for run in (*task.base, *task.new))
    most = min(sorted(counts), key=lambda most: abs(sum(n if k > most else -n for k, n in counts.items())))
    title = f"Runs with {most + 1:,} or more failed calls" if most else "Runs with a failed call"

    def has_more(run: AgentRun) -> bool:
        return run.failures > most

    return Question("failed_calls", title, [task.counts(has_more, has_more) for task in tasks])


def _of_findings(before: Side, after: Side, tasks: Sequence[Task]) -> Iterator[Question]:
    found: dict[str, tuple[list[Finding], list[Finding]]] = {
        f"rule:{rule.id}": ([], []) for rule in after.audit.rules
    }
    for place, side in enumerate((before, after)):
        for finding in side.audit.findings:
            if finding.graph:
                name = f"rule:{finding.rule}" if finding.rule else f"finding:{finding.kind}"
                found.setdefault(name, ([], []))[place].append(finding)
    for name, (earlier, later) in found.items():
        sort, _, what = name.partition(":")
        is_first = sort == "rule" and not earlier and any(finding.severity == "high" for finding in later)
        in_base, in_new = _among(earlier), _among(later)
        counts = [task.counts(in_base, in_new) for task in tasks]
        yield Question(
            name, f"Rule {what} broken" if sort == "rule" else title_of_kind(what), counts, is_first
        )


def _among(findings: Sequence[Finding]) -> Callable[[AgentRun], bool]:
    graphs = {finding.graph for finding in findings}
    return lambda run: run.graph in graphs


def measures_of(failures: list[Counts] | None, questions: Sequence[Question], paired: bool) -> list[Measure]:
    """Success has half of the level. The others share the rest, if they could reach it at all."""
    rises = [rise_in(question.counts, is_paired=paired) for question in questions]
    testable = [place for place, rise in enumerate(rises) if rise.least_p <= LEVEL]
    lost = rise_in(failures, is_paired=paired) if failures else None
    weights = [1 / len(testable) for _ in testable]
    corrected = holm([*(rises[place].p for place in testable), lost.p if lost else 1], [*weights, 1])
    by_place = dict(zip(testable, corrected, strict=False))
    measures = [_success(lost, corrected[-1])]
    for place, ((name, title, _, is_first), rise) in enumerate(zip(questions, rises, strict=True)):
        p_value = by_place.get(place, 1.0)
        measures.append(
            Measure(
                name,
                title,
                rise.base,
                rise.new,
                rise.interval,
                p_value,
                is_first or p_value <= LEVEL,
                is_first,
            )
        )
    return measures


def _success(lost: Rise | None, p_value: float) -> Measure:
    if lost is None:
        return Measure("success", "Success", None, None)
    interval = -lost.interval[1], -lost.interval[0]
    return Measure("success", "Success", 1 - lost.base, 1 - lost.new, interval, p_value, p_value <= LEVEL)


def _for_information(tasks: Sequence[Task]) -> Iterator[Measure]:
    sides = [run for task in tasks for run in task.base], [run for task in tasks for run in task.new]
    for name, title in (("cost", "Cost of a run"), ("seconds", "Time of a run")):
        known = [[each for each in map(attrgetter(name), runs) if each is not None] for runs in sides]
        if any(known):
            base, new = (fmean(values) if values else None for values in known)
            yield Measure(name, title, base, new)


def _doubts(
    after: Side, compared: Sequence[Task], missing: Sequence[Task], least: float | None, paired: bool
) -> Iterator[Statement]:
    """What keeps runs that show no regression from passing."""
    if least is None or least > _GROSS:
        yield stated("gate_too_few")
    worst = [task.counts(lambda run: run.success is False, _has_not_passed) for task in compared]
    for task in missing:
        lost = sum(run.success is False for run in task.base)
        tried = Tally(len(task.base), len(task.base))
        worst.append(Counts(Tally(lost, len(task.base)) if paired else Tally(0, 0), tried))
    is_unjudged = any(run.success is None for task in compared for run in task.base)
    if (missing or is_unjudged) and rise_in(worst, is_paired=paired).p <= LEVEL / 2:
        yield stated("gate_depends_on_missing")
    for finding in after.audit.findings:
        if finding.kind in ("rule_unchecked", "not_read_whole"):
            yield stated("gate_not_checked", file=finding.file, reason=finding.message)


def _reach_of(reach: Reach | None, after: Side) -> Iterator[Statement]:
    if reach is None:
        return
    least = reach.least_drop
    if least:
        yield stated("gate_least_drop", points=round(100 * least))
    smaller = min(least / 2 if least else 1, _WORTH_SHOWING, reach.success / 2)
    if times := reach.times_for(smaller):
        more = (times - 1) * len(after.runs)
        yield stated("gate_more_runs", points=round(100 * smaller, 1), times=times, more=more)


def _warnings(
    tasks: Sequence[Task], missing: Sequence[Task], added: Sequence[str], paired: bool, is_judged: bool
) -> Iterator[Statement]:
    if not paired:
        yield stated("gate_unpaired")
    if missing:
        yield stated("gate_tasks_missing", tasks=[task.name for task in missing])
    if added:
        yield stated("gate_tasks_added", tasks=added)
    if fewer := sum(0 < len(task.new) < len(task.base) for task in tasks):
        yield stated("gate_fewer_trials", number=fewer)
    base = sum(run.success is None for task in tasks for run in task.base)
    new = sum(run.success is None for task in tasks for run in task.new)
    if is_judged and (base or new):
        yield stated("gate_without_result", base=base, new=new)


def _worse_tasks(before: Side, after: Side, tasks: Sequence[Task]) -> list[WorseTask]:
    worse = []
    for task in tasks:
        passed = [before.graphs[run.graph] for run in task.base if run.success]
        failed = [after.graphs[run.graph] for run in task.new if not run.success]
        base, new = (len(passed), len(task.base)), (len(task.new) - len(failed), len(task.new))
        if new[0] * base[1] < base[0] * new[1]:
            partings = (
                parting_of(one, other, after.actions) for one in failed[:_TRIED] for other in passed[:_TRIED]
            )
            nearest = min(partings, key=lambda parting: (not parting.differences, parting.differences))
            worse.append(WorseTask(task.name, base, new, nearest))
    return sorted(worse, key=lambda each: each.new[0] / each.new[1] - each.base[0] / each.base[1])
