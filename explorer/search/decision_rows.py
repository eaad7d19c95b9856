"""A graph's rows in the table of all decisions, and those of them that a search finds."""

from datetime import datetime

from explorer.model import Case, Graph
from explorer.phrases import as_text, clip
from .terms import Searchable, passage

_Text = str | None
Row = tuple[str, str, _Text, datetime | None, _Text, _Text, _Text, _Text, _Text]
"""The graph, the id, the type, the time, the question, the choice, the agent, the outcome and the values."""
_QUOTED = 300


def rows_of(case: Case, graph: Graph, most: int | None) -> list[Row]:
    """With `most`, the values are clipped to so many characters."""
    rows = []
    for row in graph.rows():
        read = "; ".join([f"{field}: {as_text(value)}" for field, value in row.inputs.items()])
        said = row.question, row.choice, row.agent, row.outcome, (clip(read, most) if most else read) or None
        rows.append((graph.id, row.id, row.type, row.time, *said))
    return rows


def found_in(case: Case, graph: Graph, query: str) -> dict[int, str]:
    """By their places, each with the words by which it was found, if its row does not show them."""
    rows, mentions = rows_of(case, graph, None), list(graph.mentions())
    texts = (
        "\n".join([further, *(cell for cell in row if isinstance(cell, str))])
        for further, row in zip(mentions, rows, strict=True)
    )
    holds = Searchable(texts, [row[3] for row in rows]).matching(query)
    return {row: (passage(mentions[row], query) or "")[:_QUOTED] for row in holds.nonzero()[0].tolist()}
