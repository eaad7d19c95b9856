"""The lines in which an export stores any graph. Released exports fix them, whatever becomes of the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from cachetools import cached
from msgspec import Meta, Struct

from .graph import Contents
from .nodes import Basis, Edge, Node

Time = Annotated[datetime, Meta(tz=True)]
Record = TypeVar("Record")
Target = TypeVar("Target", bound=Struct)


def converted(source: object, target: type[Target], **changes: Any) -> Target:
    """A stored value as a working one, or the reverse. A field that `source` lacks gets its default."""
    for name in _shared(source, target):
        if name not in changes:
            changes[name] = getattr(source, name)
    return target(**changes)


@cached({}, key=lambda source, target: (type(source), target))
def _shared(source: object, target: type[Struct]) -> list[str]:
    return [name for name in target.__struct_fields__ if hasattr(source, name)]


class StoredAlternative(NamedTuple):
    option: str
    reason: str | None = None


class Line(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="is"):
    pass


class GraphLine(Line, frozen=True, kw_only=True, tag="graph"):
    """The nodes, edges and events that follow belong to it."""

    id: str
    recording: str
    recorded_id: str
    ancestry_order: Literal["recording", "walk", "distance"]


class NodeLine(Line, Generic[Record], frozen=True, kw_only=True, tag="node"):
    id: str
    type: str | None
    is_decision: bool
    origin: Basis
    outside: bool = False
    label: str | None = None
    question: str | None = None
    choice: str | None = None
    alternatives: tuple[StoredAlternative, ...] | None = None
    agent: str | None = None
    timestamp: Time | None = None
    valid_from: Time | None = None
    valid_until: Time | None = None
    answered_at: Time | None = None
    rationale: str | None = None
    outcome: str | None = None
    error: str | None = None
    confidence: int | float | str | None = None
    tags: tuple[str, ...] = ()
    has_causes: bool = True
    consumed: tuple[str, ...] | None = None
    inputs: dict[str, Any] | None = None
    record: Record | None = None
    step: str | None = None
    alias: str | None = None
    events: tuple[str, ...] = ()
    file: str = ""
    line: int | None = None
    raw: str | None = None


class EdgeLine(Line, frozen=True, kw_only=True, tag="edge"):
    source: str
    target: str
    type: str
    explains: bool
    timestamp: Time | None = None
    id: str | None = None
    label: str | None = None
    to_cause: bool = False
    valid_from: Time | None = None
    valid_until: Time | None = None
    origin: Basis = "recorded"


@dataclass
class GraphLines:
    """One graph of an export, while it is read."""

    inside: Callable[[str], str]
    """Names an original file as a member of the export."""
    extras: list[object]
    """Those of the case that is being read."""
    nodes: dict[str, NodeLine[Any]] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    own: list[Line] = field(default_factory=list)
    """The lines that only its kind has."""

    def contents(
        self, node_type: type[Node], more: Callable[[NodeLine[Any]], dict[str, Any]] = lambda line: {}
    ) -> Contents:
        nodes = {
            name: converted(line, node_type, basis=line.origin, file=self.inside(line.file), **more(line))
            for name, line in self.nodes.items()
        }
        return Contents(nodes, tuple(self.edges))
