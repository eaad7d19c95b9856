"""Keyword search, which needs no model. The first rule that fits scores a decision.

Case and the shape of quotes are ignored, as are quotes around the query. All but 2 and 6 are agenthood's:

1. The query is its id: 1.0.
2. The query is its graph's id: 0.95.
3. The query is its agent: 0.9.
4. The query is one of its tags: 0.8.
5. The query occurs in its text: five times the share of the text that it covers, at most 0.7.

Only if no decision fits any of them:

6. Some of the query's words occur in anything that is shown of it: up to 0.5, with rarer words counting more.

Ties go by file name, then by recording order.
"""

import math
import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from .corpus import Corpus, Filters, Match, situation
from .terms import plain

_WORD = re.compile(r"[^\W_]+")
_NO_ROWS = np.empty(0, np.intc)


class KeywordIndex:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        nodes = [node for _, node in corpus.entries]
        self._texts = [
            plain(
                " ".join(
                    (situation(graph, node), node.choice or "", node.rationale or "", node.outcome or "")
                    + ((graph.run.said_with(node),) if graph.run else ())
                )
            )
            for graph, node in corpus.entries
        ]
        # Most ids are unique, and a list of rows for each would be a million lists.
        self._id_hashes = np.array([hash(plain(node.id)) for node in nodes], np.int64)
        self._names = (
            ("graph", 0.95, _rows_by_key((plain(graph.id),) for graph, _ in corpus.entries)),
            ("agent", 0.9, _rows_by_key((plain(node.agent),) if node.agent else () for node in nodes)),
            ("tag", 0.8, _rows_by_key({plain(tag) for tag in node.tags} for node in nodes)),
        )
        self._rows_by_word = _rows_by_key(
            set(_WORD.findall(f"{text} {plain(further)}"))
            for text, further in zip(self._texts, corpus.further(), strict=True)
        )
        files = {file: rank for rank, file in enumerate(sorted({node.file for node in nodes}))}
        self._file_rank = np.array([files[node.file] for node in nodes], np.int64)

    def find(self, queries: Sequence[str], k: int, filters: Filters) -> list[list[Match]]:
        admitted = self._corpus.admitted(filters)
        return [self._find(_unquoted(plain(query.strip())), k, admitted) for query in queries]

    def _find(self, query: str, k: int, admitted: np.ndarray) -> list[Match]:
        alike = np.flatnonzero((self._id_hashes == hash(query)) & admitted).tolist()
        rows = np.array([row for row in alike if plain(self._corpus.entries[row][1].id) == query], int)
        matches = self._best(rows, np.ones(len(rows)), "id", k)
        unmatched = admitted.copy()
        unmatched[rows] = False
        for rule, score, rows_by_name in self._names:
            rows = _among(rows_by_name.get(query), unmatched)
            unmatched[rows] = False
            matches += self._best(rows, np.full(len(rows), score), rule, k)
        if len(matches) < k:
            rows = np.array(
                [row for row in self._may_hold(query, unmatched) if query in self._texts[row]], int
            )
            lengths = np.array([_utf16_length(self._texts[row]) for row in rows.tolist()], int)
            matches += self._best(rows, np.minimum(0.7, _utf16_length(query) / lengths * 5), "phrase", k)
        return matches[:k] or self._by_words(query, k, admitted)

    def _may_hold(self, phrase: str, admitted: np.ndarray) -> list[int]:
        """Rows worth reading for the phrase. Its first and last word may be parts of longer ones."""
        words = _WORD.findall(phrase)
        if inner := words[1:-1]:
            rarest = min(inner, key=lambda word: len(self._rows_by_word.get(word, ())))
            rows = _among(self._rows_by_word.get(rarest), admitted)
        elif words:
            holds = np.zeros(len(admitted), bool)
            for word in self._words_holding(max(words, key=len)):
                holds[self._rows_by_word[word]] = True
            rows = np.flatnonzero(holds & admitted)
        else:
            rows = np.flatnonzero(admitted)
        listed: list[int] = rows.tolist()
        return listed

    @cached_property
    def _vocabulary(self) -> tuple[list[str], list[int], str]:
        words = list(self._rows_by_word)
        return words, list(accumulate(len(word) + 1 for word in words)), " ".join(words)

    def _words_holding(self, part: str) -> set[str]:
        words, ends, joined = self._vocabulary
        return {words[bisect_right(ends, found.start())] for found in re.finditer(re.escape(part), joined)}

    def _by_words(self, query: str, k: int, admitted: np.ndarray) -> list[Match]:
        scores, total, possible = np.zeros(len(admitted)), np.count_nonzero(admitted), 0.0
        for word in sorted(set(_WORD.findall(query))):
            rows = _among(self._rows_by_word.get(word), admitted)
            weight = math.log(1 + total / (1 + len(rows)))
            scores[rows] += weight
            possible += weight
        rows = np.flatnonzero(scores)
        return self._best(rows, 0.5 * scores[rows] / possible, "words", k)

    def _best(self, rows: np.ndarray, scores: np.ndarray, rule: str, k: int) -> list[Match]:
        if len(rows) > k:
            high = scores >= np.partition(scores, -k)[-k]
            rows, scores = rows[high], scores[high]
        best = np.lexsort((rows, self._file_rank[rows], -scores))[:k]
        return [Match(int(rows[at]), float(scores[at]), rule) for at in best]


def _unquoted(query: str) -> str:
    return (query[0] == query[-1] == '"' and query[1:-1].strip()) or query


def _rows_by_key(keys_by_row: Iterable[Iterable[str]]) -> "dict[str, array[int]]":
    rows: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
    for row, keys in enumerate(keys_by_row):
        for key in keys:
            rows[key].append(row)
    return dict(rows)


def _among(rows: "array[int] | None", admitted: np.ndarray) -> np.ndarray:
    listed = _NO_ROWS if rows is None else np.frombuffer(rows, np.intc)
    passing: np.ndarray = listed[admitted[listed]]
    return passing


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
