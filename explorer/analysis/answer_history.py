"""How the answers to each question are spread over time, across a case's graphs."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from explorer.model import Case, Node

NO_ANSWER = "(no answer)"
_MOST_PERIODS = 24


def _day(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


_PERIODS: dict[str, tuple[timedelta, Callable[[datetime], datetime]]] = {
    "minute": (timedelta(minutes=1), lambda t: t.replace(second=0, microsecond=0)),
    "hour": (timedelta(hours=1), lambda t: t.replace(minute=0, second=0, microsecond=0)),
    "day": (timedelta(days=1), _day),
    "week": (timedelta(weeks=1), lambda t: _day(t) - timedelta(days=t.weekday())),
    "month": (timedelta(days=31), lambda t: _day(t).replace(day=1)),
    "year": (timedelta(days=366), lambda t: _day(t).replace(month=1, day=1)),
}
PERIODS = tuple(_PERIODS)


class AnswerHistory(Struct, frozen=True):
    period: str
    counts: dict[tuple[datetime, str], int]
    """By the start of the period and the answer."""
    undated: int


def answer_of(node: Node) -> str:
    return NO_ANSWER if node.choice is None else node.choice


def repeated_questions(case: Case) -> dict[str, list[Node]]:
    """The decisions of each question that was asked more than once, the most asked first."""
    asked: dict[str, list[Node]] = {}
    for _, node in case.decisions():
        if node.question:
            asked.setdefault(node.question, []).append(node)
    return {q: nodes for q, nodes in sorted(asked.items(), key=lambda item: -len(item[1])) if len(nodes) > 1}


def answer_history(nodes: Sequence[Node], period: str | None = None) -> AnswerHistory:
    """Count answers by period, by default the one that fits best."""
    dated = [(node.timestamp, answer_of(node)) for node in nodes if node.timestamp]
    if period is None:
        period = best_period(max(dated)[0] - min(dated)[0] if dated else timedelta(), len(dated))
    counts = Counter((start_of_period(period, moment), answer) for moment, answer in dated)
    return AnswerHistory(period, dict(sorted(counts.items())), len(nodes) - len(dated))


def best_period(span: timedelta, decisions: int) -> str:
    """The shortest period that holds a few decisions on average."""
    most = max(3, min(_MOST_PERIODS, decisions / 2))
    return next((name for name, (length, _) in _PERIODS.items() if span / length <= most), "year")


def start_of_period(period: str, moment: datetime) -> datetime:
    return _PERIODS[period][1](moment)
