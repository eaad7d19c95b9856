"""Keyword search, which needs no model. Case is ignored, and the first rule that fits scores a decision.

The first four rules and their scores are agenthood's:

1. The query is its id: 1.0.
2. The query is its agent: 0.9.
3. The query is one of its tags: 0.8.
4. The query occurs in its text: five times the share of the text that it covers, at most 0.7.

Only if no decision fits any of them:

5. Some of the query's words occur: up to 0.5, with rarer words counting more.

Ties go by file name, then by recording order.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from explorer.search.corpus import Corpus, Filters, situation

Match = tuple[int, float, str]


def keyword_matches(corpus: Corpus, queries: Sequence[str], k: int, filters: Filters) -> list[list[Match]]:
    """For each query, the row, the score and the rule of the best `k` matches."""
    texts = {
        row: " ".join(
            (situation(graph, node), node.choice or "", node.rationale or "", node.outcome or "")
        ).lower()
        for row, (graph, node) in enumerate(corpus.entries)
        if filters.admit(graph, node)
    }
    rows_by_word: dict[str, list[int]] = {}
    results = []
    for query in (query.strip().lower() for query in queries):
        matches = [match for row, text in texts.items() if (match := _exact(corpus, row, text, query))]
        if not matches:
            rows_by_word = rows_by_word or _rows_by_word(texts)
            matches = _by_words(query, rows_by_word, len(texts))
        results.append(sorted(matches, key=lambda m: (-m[1], corpus.entries[m[0]][1].file, m[0]))[:k])
    return results


def _exact(corpus: Corpus, row: int, text: str, query: str) -> Match | None:
    node = corpus.entries[row][1]
    if query == node.id.lower():
        return row, 1.0, "id"
    if node.agent and query == node.agent.lower():
        return row, 0.9, "agent"
    if any(query == tag.lower() for tag in node.tags):
        return row, 0.8, "tag"
    if query in text:
        return row, min(0.7, _utf16_length(query) / _utf16_length(text) * 5), "phrase"
    return None


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _rows_by_word(texts: dict[int, str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, text in texts.items():
        for word in _words(text):
            rows.setdefault(word, []).append(row)
    return rows


def _by_words(query: str, rows_by_word: dict[str, list[int]], total: int) -> list[Match]:
    weights = {
        word: math.log(1 + total / (1 + len(rows_by_word.get(word, ())))) for word in sorted(_words(query))
    }
    scores: defaultdict[int, float] = defaultdict(float)
    for word, weight in weights.items():
        for row in rows_by_word.get(word, ()):
            scores[row] += weight
    return [(row, 0.5 * score / sum(weights.values()), "words") for row, score in scores.items()]
