"""Which questions are answered differently in a second recording, or after a date, beyond sampling noise.

For each question, the share of each answer is compared between the two sides:

- where the two recordings decide the same cases, by an exact sign test on the cases that changed;
- otherwise by Fisher's exact test.

A question's p-value is that of its clearest answer, multiplied by the number of answers tested, and then
corrected for the number of questions by Holm's method. A shift is real if that is below 5%. So if nothing
changed, the chance of claiming any shift at all is at most 5%. A real shift says that the answers moved,
not why: other inputs can move them too.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Node
from explorer.phrases import clip, describe_difference, listing
from explorer.times import When, format_time, parse_time
from .answer_history import NO_ANSWER
from .comparison import compare
from .intervals import Interval, difference, paired_difference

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

    @property
    def verdict(self) -> str:
        return "real shift" if self.real else "within noise"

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


def find_shifts(a: Case, b: Case | None = None, *, at: When | None = None) -> Shifts:
    """Rank the questions that shifted from recording `a` to `b`, or in `a` from the moment `at` onward."""
    if (b is None) == (at is None):
        raise ArgumentError("Give either a second recording, or a date (--at) at which to split the first.")
    before = [node for _, node in a.decisions()]
    pairs: dict[str, list[tuple[str, str]]] = {}
    undated = 0
    if b is not None:
        after = [node for _, node in b.decisions()]
        for pair in compare(a, b).pairs:
            if pair.in_a and pair.in_b:
                first, second = a.node(pair.in_a), b.node(pair.in_b)
                if first.question and first.question == second.question:
                    pairs.setdefault(first.question, []).append((_answer(first), _answer(second)))
    else:
        moment = parse_time(at)
        undated = sum(node.timestamp is None for node in before)
        after = [node for node in before if node.timestamp and node.timestamp >= moment]
        before = [node for node in before if node.timestamp and node.timestamp < moment]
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
    return Shifts(
        shifts, [q for q in earlier if q not in later], [q for q in later if q not in earlier], undated
    )


def provider_switches(case: Case) -> list[datetime]:
    """The moments at which a question was first answered by a new provider or fingerprint."""
    moments = set()
    for nodes in _by_question(
        node for _, node in case.decisions() if node.timestamp and node.call.question
    ).values():
        first_seen: dict[tuple[str, str], datetime] = {}
        for node in nodes:
            assert node.timestamp is not None
            first_seen[_identity(node)] = min(node.timestamp, first_seen.get(_identity(node), node.timestamp))
        moments.update(sorted(first_seen.values())[1:])
    return sorted(moments)


def _answer(node: Node) -> str:
    return NO_ANSWER if node.choice is None else node.choice


def _by_question(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    asked: dict[str, list[Node]] = {}
    for node in nodes:
        if node.question:
            asked.setdefault(node.question, []).append(node)
    return asked


def _test(question: str, before: list[Node], after: list[Node], pairs: Sequence[tuple[str, str]]) -> Shift:
    from scipy import stats

    was, now = Counter(map(_answer, before)), Counter(map(_answer, after))
    paired = len(pairs) == len(before) == len(after)
    lost, gained = (Counter(pair[side] for pair in pairs if pair[0] != pair[1]) for side in (0, 1))
    moves = {answer: now[answer] / len(after) - was[answer] / len(before) for answer in was | now}
    rose, fell = max(moves, key=moves.__getitem__), min(moves, key=moves.__getitem__)

    def p_value(answer: str) -> float:
        if moves[answer] == 0 or len(before) + len(after) < 4:
            return 1.0
        if paired:
            return float(stats.binomtest(gained[answer], gained[answer] + lost[answer]).pvalue)
        table = [[was[answer], len(before) - was[answer]], [now[answer], len(after) - now[answer]]]
        return float(stats.fisher_exact(table).pvalue)

    # Rounding lets a rise win over the fall that mirrors it.
    p_values = {answer: p_value(answer) for answer in moves}
    clearest = min(moves, key=lambda answer: (float(f"{p_values[answer]:.6g}"), -moves[answer]))
    # With two answers, the test of one is the test of the other.
    tests = len(moves) if len(moves) > 2 else 1
    return Shift(
        question=question,
        from_answer=fell if moves[rose] else None,
        to_answer=rose if moves[rose] else None,
        answer=clearest,
        change=moves[clearest],
        interval=paired_difference(lost[clearest], gained[clearest], len(pairs))
        if paired
        else difference(was[clearest], len(before), now[clearest], len(after)),
        p_value=min(1.0, tests * p_values[clearest]),
        real=False,
        paired=paired,
        before=dict(was),
        after=dict(now),
        provider_changes=_provider_changes(before, after),
    )


def _identity(node: Node) -> tuple[str, str]:
    call = node.call
    return call.provider or "not recorded", json.dumps(call.fingerprint, sort_keys=True)


def _provider_changes(before: list[Node], after: list[Node]) -> list[str]:
    was, now = Counter(map(_identity, before)), Counter(map(_identity, after))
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
