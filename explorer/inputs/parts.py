"""Cuts a file of any format into the parts that a checkpoint names: records, edges, events, spans.

It works on the text, not on what a reader made of it, so everything is in exactly one part: what
surrounds a list of records is a part too, and so is each line that is not JSON.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .json_stream import Item, scan
from .keys import scalar_text
from .text import printable

_COLLECTIONS = {
    "batches": "batch",
    "child_runs": "run",
    "data": "item",
    "edges": "edge",
    "events": "event",
    "instrumentationLibrarySpans": "scope",
    "messages": "message",
    "nodes": "node",
    "observations": "observation",
    "records": "record",
    "resourceSpans": "resource",
    "resource_spans": "resource",
    "runs": "run",
    "scenarios": "scenario",
    "scopeSpans": "scope",
    "scope_spans": "scope",
    "spans": "span",
    "traces": "trace",
}
"""Lists whose members are parts of their own. Any other list stays inside the part that holds it."""
_WHOLE = {
    "node_id": "record",
    "nodeId": "record",
    "event_id": "event",
    "entityId": "entry",
    "spanId": "span",
    "spanID": "span",
    "span_id": "span",
}
"""An object with one of these ids is never cut further."""
_LAYOUT = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class Part(NamedTuple):
    noun: str
    id: str | None
    graph: str | None
    """Its graph, or an event's trace."""
    line: int | None
    """Of the top-level value that holds it."""
    value: Any
    path: str = ""
    """The lists that lead to it."""
    siblings: int = 0
    """Parts of the same list have the same number."""

    @property
    def digest(self) -> str:
        """128 bits over its value. Spacing and the order of keys do not count."""
        return hashlib.sha256(f"{self.path}\n{canonical(self.value)}".encode()).hexdigest()[:32]

    def without(self, keys: frozenset[str]) -> "Part | None":
        """None if it has none of these keys."""
        if not isinstance(self.value, dict) or keys.isdisjoint(self.value):
            return None
        return self._replace(value={key: value for key, value in self.value.items() if key not in keys})


def canonical(value: object) -> str:
    """JSON with sorted keys, no spaces and only ASCII."""
    return _encode(value)


def split(text: str) -> Iterator[Part]:
    """The parts of a file's text, in order."""
    position, line, lists = 0, 1, 0
    for item in scan(text):
        if not isinstance(item, Item):
            continue
        start = position
        while line < item.line:
            start, line = text.index("\n", start) + 1, line + 1
        start = text.index(item.text, start)
        if start > position + 1:
            yield from _other_text(text[position:start], line - text.count("\n", position, start))
        position, line = start + len(item.text), line + item.text.count("\n")
        pending = [(item.exact_value, "record", "", 0)]
        while pending:
            value, noun, path, siblings = pending.pop()
            inner = _collections(value)
            own = value | {key: [] for key in inner} if inner else value
            noun = "outer object" if inner and not path and "id" not in value else noun
            yield part_of(own, noun, item.line)._replace(path=path, siblings=siblings)
            for key in reversed(inner):
                lists += 1
                pending += [
                    (member, _COLLECTIONS[key], f"{path}/{key}", lists) for member in value[key][::-1]
                ]
    yield from _other_text(text[position:], line)


def _collections(value: Any) -> list[str]:
    if not isinstance(value, dict) or not _WHOLE.keys().isdisjoint(value) or "decision" in value:
        return []
    keys = _COLLECTIONS.keys() & value.keys()
    if "id" in value or "context" in value:
        # The events of a run or a span are among its fields, unlike those of a log.
        keys.discard("events")
    return sorted(key for key in keys if isinstance(value[key], list))


def part_of(value: Any, noun: str, line: int | None) -> Part:
    """One value as a part, under the best name that it has."""
    if not isinstance(value, dict):
        return Part("value", None, None, line, value)
    name = None
    context = value.get("context")
    if key := next((key for key in _WHOLE if key in value), None):
        noun, name = "node" if noun == "node" else _WHOLE[key], scalar_text(value[key])
    elif "amendment" in value:
        noun = "tombstone" if value["amendment"] == "tombstone" else "link"
    elif isinstance(context, dict) and "span_id" in context:
        noun, name = "span", scalar_text(context["span_id"])
    elif "id" in value:
        noun, name = "decision" if "decision" in value else noun, scalar_text(value["id"])
    elif noun == "edge":
        ends = (value.get(end, value.get(f"{end}_id")) for end in ("source", "target"))
        name = " → ".join(scalar_text(end) or "?" for end in ends)
    graph = scalar_text(value.get("trace_id" if noun == "event" else "graph_id"))
    return Part(noun, name and printable(name), graph and printable(graph), line, value)


def _other_text(text: str, first_line: int) -> Iterator[Part]:
    for line, piece in enumerate(text.split("\n"), first_line):
        if not _LAYOUT.fullmatch(piece):
            yield Part("text", None, None, line, piece.strip(), "text")
