"""Search by meaning: from a query to the nearest wordings, and from those to decisions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from explorer.model import Cache, Node, Progress, per_case
from explorer.phrases import count
from .corpus import Corpus, Filters, Match, Wording, wording
from .embedder import Embedder
from .index import PrecedentIndex, Scope
from .leader import NEIGHBOURS, leader
from .openings import Openings


class MeaningIndex:
    def __init__(self, home: Path, corpus: Corpus, embedder: Embedder, progress: Progress) -> None:
        self._corpus = corpus
        self._embedder = embedder
        numbers: dict[Wording, int] = {}
        self._number_of_row = np.array(
            [numbers.setdefault(wording(graph, node), len(numbers)) for graph, node in corpus.entries]
        )
        self._wordings = list(numbers)
        self._openings = Openings(text for text, _ in self._wordings)
        as_read = [Wording(self._openings.own_words_first(text), label) for text, label in self._wordings]
        self.index = PrecedentIndex(home, as_read, embedder, progress)
        self._clipped = int(self.index.clipped[self._number_of_row].sum())
        self._rows_by_number = np.argsort(self._number_of_row, kind="stable")
        hashes = np.array([hash(text) for text, _ in self._wordings], np.int64)
        self._numbers_by_hash = np.argsort(hashes)
        self._hashes = hashes[self._numbers_by_hash]
        self.cache = Cache()

    def find(self, queries: Sequence[str], k: int, filters: Filters) -> list[list[Match]]:
        self.index.check()
        vectors = self._embedded(tuple(queries))
        return [self.rank(query, vector, k, filters) for query, vector in zip(queries, vectors, strict=True)]

    @per_case
    def _embedded(self, queries: tuple[str, ...]) -> np.ndarray:
        """The vectors are kept, since a page searches for its query several times at each click."""
        as_read = list(map(self._openings.own_words_first, queries))
        return self._embedder.embed(as_read, queries=True)[0]

    def caveats(self) -> Iterator[str]:
        if self.index.rebuilt:
            yield "The search index was damaged, so it was built again. No hit comes from the damaged one."
        if self._clipped:
            yield (
                f"The model read only the start of {count(self._clipped, 'long decision')}. "
                "Keyword search reads all of the text."
            )

    def rank(self, query: str, vector: np.ndarray, k: int, filters: Filters) -> list[Match]:
        """The best `k` decisions that pass the filters, for a query that is already embedded."""
        scope = self._scope(filters)
        if not len(scope.numbers):
            return []
        numbers, similarities, vectors = self.index.nearest(
            vector, max(k, NEIGHBOURS), scope, self._worded(query)
        )
        texts = [self._wordings[number].text for number in numbers.tolist()]
        nodes = [self._corpus.entries[row][1] for row in scope.rows[scope.starts[numbers]].tolist()]
        # Neither rounding nor an answer may put anything before the very case that was asked for.
        exact = [text in (query, f"{query}\n{node.choice}") for text, node in zip(texts, nodes, strict=True)]
        similarities = np.where(exact, 1, np.minimum(similarities.astype(float), 0.9999))
        order = np.argsort(-similarities, kind="stable").tolist()

        voters = _voters(order[:NEIGHBOURS], nodes, texts)
        place = leader(
            [query, *(texts[voter] for voter in voters)],
            np.vstack([vector, vectors[voters]]),
            similarities[voters],
            [nodes[voter].choice for voter in voters],
        )
        first = voters[place] if place else order[0]

        # Only one decision moves up, however often the log repeats it.
        ranked = [(int(scope.rows_of(numbers[first])[0]), float(similarities[first]))]
        for each in order:
            if len(ranked) >= k:
                break
            rows = scope.rows_of(numbers[each])[int(each == first) :][: k - len(ranked)]
            ranked += [(row, float(similarities[each])) for row in rows.tolist()]
        return [
            Match(row, min(similarity, ranked[0][1]), "meaning", similarity) for row, similarity in ranked
        ]

    def _worded(self, text: str) -> np.ndarray:
        """The wordings with exactly this text, which an approximate search could miss."""
        start, end = self._hashes.searchsorted(hash(text)), self._hashes.searchsorted(hash(text), "right")
        return np.array([n for n in self._numbers_by_hash[start:end] if self._wordings[n].text == text], int)

    @per_case
    def _scope(self, filters: Filters) -> Scope:
        rows = self._rows_by_number[self._corpus.admitted(filters)[self._rows_by_number]]
        return Scope(rows, np.bincount(self._number_of_row[rows], minlength=len(self._wordings)))


def _voters(order: list[int], nodes: list[Node], texts: list[str]) -> list[int]:
    """The neighbours whose answers compare with the nearest one's.

    A question that recurs with different values is a template, and "yes" to it is not "yes" to another.
    """
    if nodes[order[0]].choice is None:
        return []
    cases = {(nodes[at].question, texts[at].removesuffix(f"\n{nodes[at].choice}")) for at in order}
    asked = Counter(question for question, _ in cases)
    template = {at: nodes[at].question if asked[nodes[at].question] > 1 else None for at in order}
    return [at for at in order if template[at] == template[order[0]] and nodes[at].choice is not None]
