"""How were similar cases decided?"""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.locations import default_home
from explorer.model import Case, Progress, Ref, per_case, unwatched
from explorer.model.lines import converted
from explorer.phrases import count
from explorer.times import When, parse_time
from .corpus import Filters, Match, corpus_of, situation
from .embedder import Embedder, embedder_for, model_name
from .keywords import KeywordIndex

if TYPE_CHECKING:
    from .semantic import MeaningIndex

SIMILAR_FROM = 0.3
"""Below this, a hit is only the nearest decision, not a similar one. See docs/precedents.md."""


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
    similarity: float | None = None
    """By meaning, its own similarity. `score` is lower where the first hit has overtaken it."""

    @property
    def ref(self) -> Ref:
        return Ref(self.graph, self.id)


def check_request(queries: Sequence[str], k: int) -> None:
    if k < 1:
        raise ArgumentError(f"Cannot return {k} hits. Ask for at least 1.")
    if not queries or not all(query.strip() for query in queries):
        raise ArgumentError("The query is empty. Describe the case that you are looking for.")


@per_case
def _keyword_index(case: Case) -> KeywordIndex:
    return KeywordIndex(corpus_of(case))


def meaning_index(case: Case, home: Path, embedder: Embedder, progress: Progress) -> "MeaningIndex":
    """The index stays open while the case does. A case never changes, so it cannot go stale."""
    # Read as LanceDB is imported. Otherwise it prints a line for each empty partition of its index.
    os.environ.setdefault("LANCEDB_LOG", "error")
    from .semantic import MeaningIndex

    opened, key = _meaning_indexes(case), (home.absolute(), embedder.identity)
    if key not in opened:
        opened[key] = MeaningIndex(key[0], corpus_of(case), embedder, progress)
    return opened[key]


@per_case
def _meaning_indexes(case: Case) -> dict[tuple[Path, str], "MeaningIndex"]:
    """By workspace and model."""
    return {}


class PrecedentSearch:
    """Searches one case. The first one made loads the model and builds the index; later ones are free."""

    def __init__(
        self,
        case: Case,
        home: Path,
        *,
        keyword: bool = False,
        model: str | None = None,
        progress: Progress = unwatched,
    ) -> None:
        self._case = case
        self.corpus = corpus_of(case)
        self.method = "keyword" if keyword else "meaning"
        self._index: KeywordIndex | MeaningIndex | None = None
        if self.corpus.entries and keyword:
            self._index = _keyword_index(case)
        elif self.corpus.entries:
            self._index = meaning_index(case, home, embedder_for(model_name(model)), progress)

    def find(self, queries: Sequence[str], k: int, filters: Filters) -> list[list[Hit]]:
        """The best `k` hits for each query, best first."""
        check_request(queries, k)
        if self._index is None:
            return [[] for _ in queries]
        found = self._index.find(queries, min(k, len(self.corpus.entries)), filters)
        return [[self._hit(match) for match in matches] for matches in found]

    def like(self, ref: Ref) -> str:
        """The query for a decision: its situation without its answer, so that other answers rank fairly."""
        node = self._case.node(ref)
        return situation(self._case.graphs[ref.graph], node) or node.choice or node.id

    def caveats(self, filters: Filters) -> list[str]:
        """What the search did not look at."""
        caveats = [] if isinstance(self._index, KeywordIndex | None) else list(self._index.caveats())
        if filters.as_of and (undated := self.corpus.undated):
            caveats.append(f"The date filter leaves out {count(undated, 'decision')} without a time.")
        return caveats

    def _hit(self, match: Match) -> Hit:
        graph, node = self.corpus.entries[match.row]
        similar = match.similarity is None or match.similarity >= SIMILAR_FROM
        found = {"score": match.score, "match": match.rule, "similarity": match.similarity}
        return converted(node, Hit, graph=graph.id, similar=similar, **found)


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
