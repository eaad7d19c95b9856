"""What a change of seeds could do, inferred from the records alone. Each decision is the first of:

- source: it does not claim to be deterministic, so drift could start here.
- exposed: it consumes a source or an exposed decision, so its answer could change.
- touched: it was recorded after one of those, so only its state hash could change.
- stable: nothing about it could change.

What is not recorded is never assumed to be safe.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from explorer.model import Case, Graph, light_graphs
from explorer.phrases import listing

Level = Literal["source", "exposed", "touched", "stable"]


class Exposure(Struct, frozen=True):
    graph: str
    node: str
    exposure: Level
    reason: str


def assess_exposure(case: Case, graph: str | None = None) -> list[Exposure]:
    """The exposure of every decision, in recording order."""
    return [exposure for selected in light_graphs(case, case.select(graph)) for exposure in _assess(selected)]


def _assess(graph: Graph) -> Iterator[Exposure]:
    unsteady: set[str] = set()
    for node in graph.decisions:
        claim = node.call.deterministic
        reads = [field for field in node.consumed or () if field in unsteady]
        level: Level
        if claim is None:
            level = "source"
            reason = "Whether it is deterministic is not recorded, so drift cannot be ruled out."
        elif not claim:
            level, reason = "source", "It is not deterministic, so another seed could change its answer."
        elif reads:
            level, reason = "exposed", f"It reads {listing(reads)}, which could change."
        elif unsteady and node.consumed is None:
            level, reason = "exposed", "What it read is not recorded, and an earlier decision could change."
        elif unsteady:
            level = "touched"
            reason = "It reads nothing that could change, but its hash covers earlier decisions."
        else:
            level, reason = "stable", "It is deterministic, and so is everything before it."
        if level in ("source", "exposed"):
            unsteady.add(node.id)
        yield Exposure(graph.id, node.id, level, reason)
