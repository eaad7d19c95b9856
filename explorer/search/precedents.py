"""How were similar cases decided?"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.locations import default_home
from explorer.model import Case, Node, Ref
from explorer.phrases import count
from explorer.search.corpus import Filters, corpus_of, situation
from explorer.search.embedding import Embedder, model_name
from explorer.search.keywords import keyword_matches
from explorer.times import When, parse_time

SIMILAR_FROM = 0.3
"""The cosine below which a hit is only the nearest decision, not a similar one. See docs/precedents.md."""


class Hit(Struct, frozen=True):
    id: str
    graph: str
    question: str | None
    choice: str | None
    score: float
    """A similarity, at most 1. It is inferred; everything else is recorded."""
    similar: bool
    match: str
    """`meaning`, or the keyword rule that fitted."""
    agent: str | None
    outcome: str | None
    timestamp: datetime | None

    @property
    def ref(self) -> Ref:
        return Ref(self.graph, self.id)


def check_request(queries: Sequence[str], k: int) -> None:
    if k < 1:
        raise ArgumentError(f"Cannot return {k} hits. Ask for at least 1.")
    if not queries or not all(query.strip() for query in queries):
        raise ArgumentError("The query is empty. Describe the case that you are looking for.")


class PrecedentSearch:
    """Searches one case. Making one for search by meaning loads the model and builds the index."""

    def __init__(
        self,
        case: Case,
        home: Path,
        *,
        keyword: bool = False,
        model: str | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._case = case
        self._corpus = corpus_of(case)
        self.method = "keyword" if keyword else "meaning"
        self._index = None
        if self._corpus.entries and not keyword:
            embedder = Embedder(model_name(model))
            from explorer.search.index import PrecedentIndex

            self._index = PrecedentIndex(home, self._corpus, embedder, progress)

    def find(self, queries: Sequence[str], k: int, filters: Filters) -> list[list[Hit]]:
        """The best `k` hits for each query, best first."""
        check_request(queries, k)
        k = min(k, len(self._corpus.entries))
        if self._index is None:
            return [
                [self._hit(*m) for m in matches]
                for matches in keyword_matches(self._corpus, queries, k, filters)
            ]
        nearest = self._index.nearest(queries, k, filters)
        return [[self._hit(row, score, "meaning") for row, score in rows] for rows in nearest]

    def like(self, ref: Ref) -> str:
        """The query for a decision: its situation without its answer, so that other answers rank fairly."""
        node = self._case.node(ref)
        return situation(self._case.graphs[ref.graph], node) or node.choice or node.id

    def decided_otherwise(self, query: str, k: int, filters: Filters, reference: Node) -> list[Hit] | None:
        """Similar cases with another answer than `reference`, sought apart so that nothing buries them.

        Answers compare within a question that is asked repeatedly, or across questions where the answers
        are recurring labels. None if answers are free text, where a different wording means nothing.
        """
        if reference.choice is None:
            return None
        if self._corpus.tally("question")[reference.question] > 1:
            filters = replace(filters, question=reference.question)
        elif len(self._corpus.codes["choice"]) * 2 > len(self._corpus.entries):
            return None
        hits = self.find([query], k, replace(filters, other_than_choice=reference.choice))[0]
        return [hit for hit in hits if hit.similar]

    def caveats(self, filters: Filters) -> list[str]:
        """What the search did not look at."""
        caveats = []
        if self._index and self._index.clipped:
            caveats.append(
                f"The model read only the start of {count(self._index.clipped, 'long decision')}. "
                "Keyword search reads all of the text."
            )
        if filters.as_of and (undated := sum(node.timestamp is None for _, node in self._corpus.entries)):
            caveats.append(f"The date filter leaves out {count(undated, 'decision')} without a time.")
        return caveats

    def _hit(self, row: int, score: float, match: str) -> Hit:
        graph, node = self._corpus.entries[row]
        similar = match != "meaning" or score >= SIMILAR_FROM
        return Hit(
            node.id,
            graph.id,
            node.question,
            node.choice,
            score,
            similar,
            match,
            node.agent,
            node.outcome,
            node.timestamp,
        )


def search_precedents(
    case: Case,
    query: str,
    k: int = 5,
    *,
    as_of: When | None = None,
    agent: str | None = None,
    outcome: str | None = None,
    keyword: bool = False,
    model: str | None = None,
    home: str | os.PathLike[str] | None = None,
) -> list[Hit]:
    """The `k` decisions closest to `query`, best first. The index is cached under `home`."""
    filters = Filters(agent=agent, outcome=outcome, as_of=None if as_of is None else parse_time(as_of))
    search = PrecedentSearch(
        case, default_home() if home is None else Path(home), keyword=keyword, model=model
    )
    return search.find([query], k, filters)[0]
