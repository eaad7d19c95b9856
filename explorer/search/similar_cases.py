"""Hits grouped by case, each with its answer to the reviewer's question.

A case is a run of several decisions, or else one decision. What it is about often stands in another of its
decisions than the one asked about, so it is as similar as the most similar of them.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.model import Node, Ref
from .corpus import Filters
from .precedents import SIMILAR_FROM, Hit, PrecedentSearch
from .terms import fold

_WORD = re.compile(r"[^\W_]{3,}")
_OF_ANY_QUESTION = re.compile(
    "the|this|that|and|for|with|from|are|was|were|has|have|does|did|can|may|will|shall|should|would|could"
    "|what|which|when|where|why|who|how|not|any|our|you"
)
_STEM = 5


class SimilarCase(NamedTuple):
    run: int
    best: Hit
    answers: list[Ref]
    """Its decisions that pass the filters. The first is the one that counts."""


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(fold(text)) if not _OF_ANY_QUESTION.fullmatch(word)}


def question_meant(search: PrecedentSearch, query: str, filters: Filters) -> str | None:
    """Of the recurring questions of the nearest case, the one that shares most words with the query."""
    corpus, hits = search.corpus, search.find([query], 1, filters)[0]
    if not hits or not hits[0].similar:
        return None
    run = np.flatnonzero(corpus.runs == corpus.runs[corpus.rows[hits[0].ref]])
    nodes = (corpus.entries[row][1] for row in run.tolist())
    asked = {node.question for node in nodes if node.question and node.basis == "recorded"}
    # The clause that asks counts before those that describe.
    for words in (*re.findall(r"[^,.;:?]+\?", query), query) if len(asked) > 1 else ():
        shared = {question: len(_stems(question) & _stems(words)) for question in asked}
        most = [question for question in asked if shared[question] == max(shared.values())]
        if len(most) == 1 and corpus.recurs(most[0]):
            return most[0]
    return None


def similar_cases(search: PrecedentSearch, query: str, k: int, filters: Filters) -> list[SimilarCase]:
    """The nearest `k`, best first."""
    corpus, wanted = search.corpus, k
    while True:
        hits, runs = search.find([query], wanted := 8 * wanted, filters)[0], dict[int, list[Hit]]()
        for hit in hits:
            runs.setdefault(int(corpus.runs[corpus.rows[hit.ref]]), []).append(hit)
        if len(runs) >= k or len(hits) < wanted:
            break
    passes = corpus.admitted(replace(filters, whole_runs=False))

    def answers(run: int, found: list[Hit]) -> list[Ref]:
        refs = [hit.ref for hit in found if passes[corpus.rows[hit.ref]] and (hit.similar or hit is found[0])]
        if filters.whole_runs:
            entries = (corpus.entries[row] for row in np.flatnonzero(passes & (corpus.runs == run)).tolist())
            refs += [Ref(graph.id, node.id) for graph, node in entries]
        return list(dict.fromkeys(refs))

    return [SimilarCase(run, found[0], answers(run, found)) for run, found in list(runs.items())[:k]]


def decided_otherwise(
    search: PrecedentSearch, query: str, k: int, filters: Filters, reference: Node
) -> list[SimilarCase] | None:
    """Similar cases with another answer than `reference`, sought apart so that nothing buries them.

    Answers compare within a question that is asked repeatedly, or across questions where the answers
    are recurring labels. None if answers are free text, where a different wording means nothing.
    """
    corpus = search.corpus
    if reference.choice is None:
        return None
    if corpus.recurs(reference.question):
        filters = replace(filters, question=reference.question)
    elif len(corpus.tally("choice")) * 2 > len(corpus.entries):
        return None
    found = similar_cases(search, query, k, replace(filters, other_than_choice=reference.choice))
    return [each for each in found if each.best.similar]


def is_close(hit: Hit, best: Hit) -> bool:
    """Whether it is nearer to the best hit than to what is not similar at all."""
    least = 0 if hit.similarity is None else SIMILAR_FROM
    return hit.score >= (best.score + least) / 2
