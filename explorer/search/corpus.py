"""A case's decisions as things to search for, and the filters on them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.limits import LIMITS
from explorer.model import Cache, Case, Graph, Node, Ref, arguments_of, per_case, values_read
from explorer.phrases import as_text
from explorer.times import EPOCH

_LABEL_WORDS = 3
_LABEL_CHARACTERS = 60
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Filters:
    """Which decisions may be hits. With `as_of`, a decision without a time never is."""

    agent: str | None = None
    outcome: str | None = None
    question: str | None = None
    choice: str | None = None
    other_than_choice: str | None = None
    as_of: datetime | None = None
    exclude: Ref | None = None
    among: frozenset[Ref] | None = None
    whole_runs: bool = False
    """Also the other decisions of a run in which one passes, as far as they were made by `as_of`."""


class Match(NamedTuple):
    row: int
    score: float
    rule: str
    similarity: float | None = None


def situation(graph: Graph, node: Node) -> str:
    """The question, which in real logs is a template, and the values read, where the case lies."""
    values = (
        f"{field}: {as_text(value)}"
        for field, value in (arguments_of(graph, node) or values_read(graph, node)).items()
    )
    return "\n".join(part for part in (node.subject, *values) if part)


class Wording(NamedTuple):
    """What is embedded of a decision. Decisions that repeat one another share it."""

    text: str
    label: str
    """A short answer, which is embedded apart. An answer in free text is part of `text` instead."""


def wording(graph: Graph, node: Node) -> Wording:
    said = graph.run.said_with(node) if graph.run else ""
    text = "\n".join(filter(None, (situation(graph, node), said)))
    choice = node.choice or ""
    if text and len(choice) <= _LABEL_CHARACTERS and len(choice.split()) <= _LABEL_WORDS:
        return Wording(text, choice)
    return Wording(f"{text}\n{choice}".strip(), "")


class Corpus:
    """The decisions of one case in a fixed order. Whatever reads all of them is worked out once."""

    def __init__(self, case: Case) -> None:
        self.entries = [(graph, node) for graph, node in case.decisions() if node.question or node.choice]
        self.cache = Cache()

    def further(self) -> Iterator[str]:
        """For each row, its graph, its agent and whatever else a page shows of it."""
        for graph in dict.fromkeys(graph for graph, _ in self.entries):
            for node, mentions in zip(graph.decisions, graph.mentions(), strict=True):
                if node.question or node.choice:
                    yield f"{graph.id} {node.agent or ''} {mentions}"

    @cached_property
    def runs(self) -> np.ndarray:
        """For each row, the first row of its run. Without several runs, each decision stands alone."""
        firsts: dict[str, int] = {}
        runs = [
            firsts.setdefault(graph.id, row) if graph.is_one_run else row
            for row, (graph, _) in enumerate(self.entries)
        ]
        return np.array(runs, int) if any(runs) else np.arange(len(runs))

    @per_case
    def tally(self, column: str) -> Counter[str | None]:
        """How many decisions have each value. It is shared, so do not change it."""
        return Counter(getattr(node, column) for _, node in self.entries)

    @per_case
    def commonest(self, column: str, question: str | None = None) -> list[str]:
        """Of all decisions, or of those that answer a question."""
        codes, coded = self._coded(column)
        counts = np.bincount(coded[self.admitted(Filters(question=question))], minlength=len(codes))
        values, order = list(codes), np.argsort(-counts, kind="stable")[: LIMITS.rows_shown].tolist()
        return [value for code in order if counts[code] and (value := values[code]) is not None]

    @per_case
    def recurs(self, question: str | None) -> bool:
        """Whether it is asked in more than one run."""
        runs = self.runs[self._equal("question", question)]
        return question is not None and bool((runs != runs[:1]).any())

    @cached_property
    def undated(self) -> int:
        return int((self._known_from == _NEVER).sum())

    @per_case
    def admitted(self, filters: Filters) -> np.ndarray:
        """For each row, whether it passes the filters."""
        if filters.whole_runs:
            passing = self.runs[self.admitted(replace(filters, whole_runs=False))]
            left = self.admitted(Filters(as_of=filters.as_of, exclude=filters.exclude))
            widened: np.ndarray = np.isin(self.runs, passing) & left
            return widened
        passes = np.ones(len(self.entries), bool)
        for column in ("agent", "outcome", "question", "choice"):
            if (value := getattr(filters, column)) is not None:
                passes &= self._equal(column, value)
        if filters.other_than_choice is not None:
            passes &= ~(self._equal("choice", None) | self._equal("choice", filters.other_than_choice))
        if filters.as_of is not None:
            passes &= self._known_from <= _microseconds(filters.as_of)
        if filters.exclude is not None:
            passes &= ~self._named([filters.exclude])
        if filters.among is not None:
            passes &= self._named(filters.among)
        return passes

    @per_case
    def _coded(self, column: str) -> tuple[dict[str | None, int], np.ndarray]:
        codes = {value: code for code, value in enumerate(self.tally(column))}
        return codes, np.array([codes[getattr(node, column)] for _, node in self.entries], np.int32)

    def _equal(self, column: str, value: str | None) -> np.ndarray:
        codes, coded = self._coded(column)
        equal: np.ndarray = coded == codes.get(value, -1)
        return equal

    def _named(self, refs: Iterable[Ref]) -> np.ndarray:
        named = np.zeros(len(self.entries), bool)
        named[[self.rows[ref] for ref in refs if ref in self.rows]] = True
        return named

    @cached_property
    def rows(self) -> dict[tuple[str, str], int]:
        return {(graph.id, node.id): row for row, (graph, node) in enumerate(self.entries)}

    @cached_property
    def _known_from(self) -> np.ndarray:
        times = (node.known_from for _, node in self.entries)
        return np.array([_microseconds(time) if time else _NEVER for time in times], np.int64)


def _microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


@per_case
def corpus_of(case: Case) -> Corpus:
    return Corpus(case)
