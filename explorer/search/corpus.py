"""A case's decisions as things to search for, and the filters on them."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from weakref import WeakKeyDictionary

from explorer.analysis.ancestry import recorded_state
from explorer.model import Case, Graph, Node, Ref
from explorer.phrases import as_text
from explorer.times import format_time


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

    def admit(self, graph: Graph, node: Node) -> bool:
        return (
            self.agent in (None, node.agent)
            and self.outcome in (None, node.outcome)
            and self.question in (None, node.question)
            and self.choice in (None, node.choice)
            and (self.other_than_choice is None or node.choice not in (None, self.other_than_choice))
            and (self.as_of is None or (node.known_from is not None and node.known_from <= self.as_of))
            and (graph.id, node.id) != self.exclude
            and (self.among is None or (graph.id, node.id) in self.among)
        )


def situation(graph: Graph, node: Node) -> str:
    """The question and the values read.

    In real logs the question is a template and the case lies in the values.
    """
    values = (f"{field}: {as_text(value)}" for field, value in recorded_state(graph, node).items())
    error = node.error if graph.trace else None
    return "\n".join(part for part in (error, node.question, *values) if part)


class Corpus:
    """The decisions of one case in a fixed order. A decision's position is its row in the index."""

    def __init__(self, case: Case) -> None:
        self.entries = [(graph, node) for graph, node in case.decisions() if node.question or node.choice]

    @cached_property
    def texts(self) -> list[str]:
        return [f"{situation(graph, node)}\n{node.choice or ''}".strip() for graph, node in self.entries]

    @cached_property
    def rows(self) -> dict[Ref, int]:
        return {Ref(graph.id, node.id): row for row, (graph, node) in enumerate(self.entries)}

    @cached_property
    def codes(self) -> dict[str, dict[str | None, int]]:
        """A number for each distinct value of a filter column, so that no text from a file enters a query."""
        return {
            column: {value: code for code, value in enumerate(self.tally(column))}
            for column in ("agent", "outcome", "question", "choice")
        }

    def tally(self, column: str) -> Counter[str | None]:
        return Counter(getattr(node, column) for _, node in self.entries)

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that the index holds does, so a stale index is never found."""
        digest = hashlib.sha256()
        for text, (_, node) in zip(self.texts, self.entries, strict=True):
            when = node.known_from and format_time(node.known_from)
            digest.update(ascii((text, node.agent, node.outcome, node.question, node.choice, when)).encode())
        return digest.hexdigest()[:24]


_corpora: WeakKeyDictionary[Case, Corpus] = WeakKeyDictionary()


def corpus_of(case: Case) -> Corpus:
    if case not in _corpora:
        _corpora[case] = Corpus(case)
    return _corpora[case]
