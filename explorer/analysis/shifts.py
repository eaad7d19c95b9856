"""Which questions are answered differently in a second recording, or after a date, beyond sampling noise.

For each question, the share of each answer is compared between the two sides, as `share_tests` describes.
The unit of independence is the graph, since the decisions of one run hang together. Only where a graph is
a whole collection, such as a table's rows, is each decision taken for independent, and the result says so.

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
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Node, Ref
from explorer.phrases import clip, describe_difference, listing
from explorer.statements import NotDone, Statement, stated
from explorer.times import When, format_time, parse_time
from .answer_history import answer_of
from .comparison import compare
from .intervals import Interval
from .share_tests import Moved, Tally, paired_test, unpaired_test

T = TypeVar("T")
_LEVEL = 0.05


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


def _asked(case: Case) -> dict[Ref, _Asked]:
    asked = {}
    for graph in case.graphs.values():
        whole = len(case.graphs) > 1 if graph.is_one_run is None else graph.is_one_run
        for node in graph.decisions:
            ref = Ref(graph.id, node.id)
            asked[ref] = _Asked(graph.id if whole else ref, node)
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
        for pair in compare(a, b).pairs:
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
    shifts: list[Shift] = []
    for rank, shift in enumerate(tested):
        corrected = min(1.0, max(shift.p_value * (len(tested) - rank), shifts[-1].p_value if shifts else 0))
        shifts.append(msgspec.structs.replace(shift, p_value=corrected, real=corrected < _LEVEL))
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
        if each.node.question:
            asked.setdefault(each.node.question, []).append(each)
    return asked


def _by_unit(answers: Iterable[tuple[object, T]]) -> list[Counter[T]]:
    units: defaultdict[object, Counter[T]] = defaultdict(Counter)
    for unit, answer in answers:
        units[unit][answer] += 1
    return list(units.values())


def _test(
    question: str, before: list[_Asked], after: list[_Asked], pairs: Sequence[tuple[_Asked, _Asked]]
) -> Shift:
    was, now = (Counter(answer_of(node) for _, node in side) for side in (before, after))
    paired = len(pairs) == len(before) == len(after)
    moves = {answer: now[answer] / len(after) - was[answer] / len(before) for answer in was | now}
    rose, fell = max(moves, key=moves.__getitem__), min(moves, key=moves.__getitem__)
    sides = [_by_unit((unit, answer_of(node)) for unit, node in side) for side in (before, after)]
    changes = _by_unit(
        (first.unit, (side, answer_of(each.node)))
        for first, second in pairs
        if answer_of(first.node) != answer_of(second.node)
        for side, each in enumerate((first, second))
    )

    def test(answer: str) -> tuple[float, Interval]:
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
        paired=paired,
        before=dict(was),
        after=dict(now),
        provider_changes=_provider_changes(before, after),
        units=(len(sides[0]), len(sides[1])),
    )


def _identity(node: Node) -> tuple[str, str]:
    call = node.call
    return call.provider or "not recorded", json.dumps(call.fingerprint, sort_keys=True)


def _provider_changes(before: list[_Asked], after: list[_Asked]) -> list[str]:
    was, now = (Counter(_identity(node) for _, node in side) for side in (before, after))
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
