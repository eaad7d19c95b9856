"""Which questions are answered differently in a second recording, or after a date, beyond sampling noise.

For each question, the share of each answer is compared between the two sides, as `share_tests` describes.
The unit of independence is the graph, since the decisions of one run hang together. Only where a graph is
a whole collection, such as a table's rows, is each decision taken for independent, and the result says so.
An agent's runs are asked which tools they choose and how they end, and the trials of a task are one unit.

A question's p-value is that of its clearest answer, multiplied by the number of answers tested, and then
corrected for the number of questions by Holm's method. A shift is real if that is below 5%. So if nothing
changed, the chance of claiming any shift at all is at most 5%. A real shift says that the answers moved,
not why: other inputs can move them too.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Graph, Node, Ref
from explorer.model.capabilities import Run
from explorer.phrases import clip, describe_difference, listing
from explorer.statements import NotDone, Statement, stated
from explorer.times import When, format_time, parse_time
from .answer_history import NO_ANSWER, answer_of
from .comparison import compare
from .intervals import Interval
from .share_tests import Moved, Tally, paired_test, unpaired_test
from .stratified import LEVEL, holm

T = TypeVar("T")
_MOSTLY = 0.8
_OF_A_RUN = {
    "tool_choice": "Which tool is chosen?",
    "branch": "Which branch is taken?",
    "delegation": "Who is delegated to?",
    "explicit": "Which decision is stated?",
}


class Shift(Struct, frozen=True):
    question: str
    from_answer: str | None
    """The answer whose share fell most; None if no share moved."""
    to_answer: str | None
    """The answer whose share rose most."""
    answer: str
    """The answer whose share moved most clearly."""
    change: float
    """The change in the share of `answer`."""
    interval: Interval
    """A 95% interval for `change`, not corrected for the number of questions."""
    p_value: float
    real: bool
    paired: bool
    before: dict[str, int]
    after: dict[str, int]
    provider_changes: list[str]
    units: tuple[int, int] = (0, 0)
    """How many independent graphs, or decisions, the test had on each side."""

    @property
    def verdict(self) -> str:
        if self.real:
            return "real shift"
        # Below these, no result at all could reach the level.
        too_few = self.units[0] < 6 if self.paired else math.comb(sum(self.units), min(*self.units, 9)) <= 20
        return "too few to tell" if too_few else "within noise"

    @property
    def cells(self) -> tuple[str | None, ...]:
        """From, to, the change and the p-value, as a table shows them."""
        return self.from_answer, self.to_answer, self.in_points, f"{self.p_value:.2g}"

    @property
    def in_points(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        return f"{clip(self.answer, 40)} {100 * self.change:+.0f} points (95%: {low:+.0f} to {high:+.0f})"


class Shifts(Struct, frozen=True):
    shifts: list[Shift]
    """The clearest first."""
    only_before: list[str]
    only_after: list[str]
    """Questions asked on one side alone, which cannot be tested."""
    undated: int
    """Decisions that a split by date leaves out."""
    caveats: NotDone = []
    """What the test had to assume, or could not do."""


class _Asked(NamedTuple):
    unit: str | Ref
    """What is taken for independent: its graph, or else the decision itself."""
    node: Node
    question: str | None
    answer: str
    is_of_task: bool = False
    """Whether its unit is a task, of which there may be several trials."""


def _asked_of_run(graph: Graph, run: Run) -> Iterator[tuple[Ref, _Asked]]:
    """Each run has a request of its own, so what recurs is the choice of a tool, and how things end."""
    task = ascii(run.task) if run.has_task else None
    ask = partial(_Asked, task or graph.id, is_of_task=task is not None)
    for node in graph.decisions:
        if question := _OF_A_RUN.get(node.type or ""):
            yield Ref(graph.id, node.id), ask(node, question, answer_of(node))
        if node.type == "tool_choice":
            yield (
                Ref(graph.id, f"{node.id} ends"),
                ask(node, "How does a call end?", node.outcome or NO_ANSWER),
            )
    if run.success is not None:
        first = next(iter(graph.nodes.values()))
        yield Ref(graph.id, ""), ask(first, "How does a run end?", "succeeded" if run.success else "failed")


def _asked(case: Case) -> dict[Ref, _Asked]:
    asked: dict[Ref, _Asked] = {}
    for graph in case.graphs.values():
        if graph.run:
            asked.update(_asked_of_run(graph, graph.run))
            continue
        whole = len(case.graphs) > 1 if graph.is_one_run is None else graph.is_one_run
        for node in graph.decisions:
            ref = Ref(graph.id, node.id)
            asked[ref] = _Asked(graph.id if whole else ref, node, node.question, answer_of(node))
    return asked


def find_shifts(a: Case, b: Case | None = None, *, at: When | None = None) -> Shifts:
    """Rank the questions that shifted from recording `a` to `b`, or in `a` from the moment `at` onward."""
    if (b is None) == (at is None):
        raise ArgumentError("Give either a second recording, or a date (--at) at which to split the first.")
    in_a = _asked(a)
    before = list(in_a.values())
    pairs: dict[str, list[tuple[_Asked, _Asked]]] = {}
    undated = 0
    if b is not None:
        in_b = _asked(b)
        after = list(in_b.values())
        others = (case.only(graph for graph in case.graphs.values() if not graph.run) for case in (a, b))
        for pair in compare(*others).pairs:
            if pair.in_a and pair.in_b:
                first, second = in_a[pair.in_a], in_b[pair.in_b]
                if first.node.question and first.node.question == second.node.question:
                    pairs.setdefault(first.node.question, []).append((first, second))
    else:
        moment = parse_time(at)
        undated = sum(each.node.timestamp is None for each in before)
        after = [each for each in before if each.node.timestamp and each.node.timestamp >= moment]
        before = [each for each in before if each.node.timestamp and each.node.timestamp < moment]
        if not before or not after:
            side = "from then on" if before else "before then"
            raise ArgumentError(
                f"Cannot split at {format_time(moment)}: no decision is dated {side}. Pick another date."
            )

    earlier, later = _by_question(before), _by_question(after)
    tested = [_test(q, earlier[q], later[q], pairs.get(q, [])) for q in earlier if q in later]
    tested.sort(key=lambda shift: (shift.p_value, -abs(shift.change)))
    corrected = zip(tested, holm([shift.p_value for shift in tested]), strict=True)
    shifts = [msgspec.structs.replace(shift, p_value=p, real=p < LEVEL) for shift, p in corrected]
    alone = [q for q in earlier if q not in later], [q for q in later if q not in earlier]
    return Shifts(shifts, *alone, undated, list(_caveats(shifts, [*before, *after])))


def _caveats(shifts: Sequence[Shift], asked: Sequence[_Asked]) -> Iterator[Statement]:
    if copies := sum(each.node.carried_on for each in asked):
        yield stated("copies_hide_shift", number=copies)
    if few := sum(shift.verdict == "too few to tell" for shift in shifts):
        yield stated("too_few_for_shift", number=few)
    if shifts and any(isinstance(each.unit, Ref) for each in asked):
        yield stated("runs_not_told")


def provider_switches(case: Case) -> list[datetime]:
    """The moments at which a question was first answered by a new provider or fingerprint."""
    first_seen: defaultdict[str, dict[tuple[str, str], datetime]] = defaultdict(dict)
    for _, node in case.decisions():
        if node.timestamp and node.question and node.call.question:
            seen = first_seen[node.question]
            seen[_identity(node)] = min(node.timestamp, seen.get(_identity(node), node.timestamp))
    return sorted({moment for seen in first_seen.values() for moment in sorted(seen.values())[1:]})


def _by_question(decisions: Iterable[_Asked]) -> dict[str, list[_Asked]]:
    asked: dict[str, list[_Asked]] = {}
    for each in decisions:
        if each.question:
            asked.setdefault(each.question, []).append(each)
    return asked


def _by_unit(answers: Iterable[tuple[object, T]]) -> list[Counter[T]]:
    units: defaultdict[object, Counter[T]] = defaultdict(Counter)
    for unit, answer in answers:
        units[unit][answer] += 1
    return list(units.values())


def _on_same_tasks(before: list[_Asked], after: list[_Asked]) -> list[tuple[Counter[str], Counter[str]]]:
    """The answers on each side, for each task that both tried. None unless that is most of them."""
    earlier, later = (defaultdict[object, Counter[str]](Counter) for _ in range(2))
    for tasks, side in ((earlier, before), (later, after)):
        for each in side:
            tasks[each.unit if each.is_of_task else id(each)][each.answer] += 1
    shared = [(earlier[task], later[task]) for task in earlier if task in later]
    return shared if len(shared) >= _MOSTLY * max(len(earlier), len(later)) else []


def _test(
    question: str, before: list[_Asked], after: list[_Asked], pairs: Sequence[tuple[_Asked, _Asked]]
) -> Shift:
    was, now = (Counter(each.answer for each in side) for side in (before, after))
    paired = len(pairs) == len(before) == len(after)
    moves = {answer: now[answer] / len(after) - was[answer] / len(before) for answer in was | now}
    rose, fell = max(moves, key=moves.__getitem__), min(moves, key=moves.__getitem__)
    sides = [_by_unit((each.unit, each.answer) for each in side) for side in (before, after)]
    changes = _by_unit(
        (first.unit, (side, answer_of(each.node)))
        for first, second in pairs
        if answer_of(first.node) != answer_of(second.node)
        for side, each in enumerate((first, second))
    )

    of_tasks = _on_same_tasks(before, after)

    def test(answer: str) -> tuple[float, Interval]:
        if of_tasks:
            shares = [(one[answer] / one.total(), other[answer] / other.total()) for one, other in of_tasks]
            return paired_test([Moved(max(a - b, 0), max(b - a, 0)) for a, b in shares], len(shares))
        if paired:
            moved = [Moved(unit[0, answer], unit[1, answer]) for unit in changes]
            return paired_test(moved or [Moved(0, 0)], len(pairs))
        return unpaired_test(*([Tally(unit[answer], unit.total()) for unit in side] for side in sides))

    # An answer that is given once or twice cannot stand out, and free text has as many as it has decisions.
    results = {
        answer: test(answer) for answer in moves if answer in (rose, fell) or was[answer] + now[answer] > 2
    }
    # Rounding lets a rise win over the fall that mirrors it.
    clearest = min(results, key=lambda answer: (float(f"{results[answer][0]:.6g}"), -moves[answer]))
    # With two answers, the test of one is the test of the other.
    tests = len(moves) if len(moves) > 2 else 1
    return Shift(
        question=question,
        from_answer=fell if moves[rose] else None,
        to_answer=rose if moves[rose] else None,
        answer=clearest,
        change=moves[clearest],
        interval=results[clearest][1],
        p_value=min(1.0, tests * results[clearest][0]),
        real=False,
        paired=paired or bool(of_tasks),
        before=dict(was),
        after=dict(now),
        provider_changes=_provider_changes(before, after),
        units=(len(sides[0]), len(sides[1])),
    )


def _identity(node: Node) -> tuple[str, str]:
    call = node.call
    return call.provider or "not recorded", json.dumps(call.fingerprint, sort_keys=True)


def _provider_changes(before: list[_Asked], after: list[_Asked]) -> list[str]:
    was, now = (Counter(_identity(each.node) for each in side) for side in (before, after))
    changes = []
    names = [sorted({name for name, _ in side}) for side in (was, now)]
    if names[0] != names[1]:
        changes.append(f"provider: {listing(names[0])} → {listing(names[1])}")
    old, new = (
        list(dict.fromkeys(fingerprint for (_, fingerprint), _ in side.most_common())) for side in (was, now)
    )
    replaced = [(old[0], fingerprint) for fingerprint in new if fingerprint not in old]
    replaced = replaced or [(fingerprint, new[0]) for fingerprint in old if fingerprint not in new]
    return changes + [
        f"fingerprint: {describe_difference(json.loads(a), json.loads(b))}" for a, b in replaced
    ]
