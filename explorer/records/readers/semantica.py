"""Reads Semantica context graphs, as `save_to_file` and as `to_dict` write them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from explorer.inputs import Item, Keys, SourceFile, file_format, members, scalar_text
from explorer.model import Contents, Edge, Node, causes_first
from explorer.model.nodes import outside_node
from explorer.phrases import as_text, clip
from explorer.records.graph import RecordGraph, RecordNode
from explorer.statements import stated

_GRAPH = Keys(["graph_id", "nodes", "edges", "links", "statistics"])
_WINDOW = ("valid_from", "valid_until")
_COMMON = ("id", "type", "properties", "metadata", "recorded_at", *_WINDOW)
_DECISION = ("scenario", "reasoning", "outcome", "category", "confidence", "decision_maker", "timestamp")
_KEYS = Keys([*_COMMON, *_DECISION, "content", "name", "source_id", "target_id", "source", "target"])
_CAUSAL = {
    *("CAUSED", "CAUSES", "INFLUENCED", "INFLUENCES", "PRECEDENT_FOR", "PRECEDES"),
    *("LEADS_TO", "LEAD_TO", "SUPPORTS", "SUPPORT"),
}


def _is_context_graph(value: dict[str, Any]) -> bool:
    value = _GRAPH.respell(value)
    if not isinstance(value.get("nodes"), list):
        return False
    nodes = [_KEYS.respell(node) for node in value["nodes"] if isinstance(node, dict)]
    if not nodes:
        return {"graph_id", "edges", "links"} <= value.keys()
    # Many formats have nodes and edges. These give each node `properties`, or `content` of its own.
    typed = [node for node in nodes if "id" in node and "type" in node and "label" not in node]
    if "graph_id" in value or "statistics" in value:
        return any("properties" in node or "content" in node for node in typed)
    return any(_is_decision(node) and {"outcome", "reasoning"} <= _flat(node).keys() for node in typed)


def _is_decision(node: dict[str, Any]) -> bool:
    return as_text(node.get("type")).strip().lower() == "decision"


def _flat(value: Any) -> dict[str, Any]:
    """An object's keys together with its properties. A caller's metadata cannot replace its id or type."""
    own = _KEYS.of(value)
    flat: dict[str, Any] = {}
    for part in (own.get("metadata"), own.get("properties")):
        flat |= _KEYS.of(part)
    for key in ("id", "type", "source_id", "target_id", "source", "target"):
        flat.pop(key, None)
    return flat | {key: item for key, item in own.items() if item is not None}


class _GraphFile(SourceFile):
    def read(self) -> None:
        for item in self.values():
            if _is_context_graph(item.value):
                self._add_graph(item._replace(value=_GRAPH.respell(item.value)))
            else:
                self.problem(item.line, stated("semantica_not_a_graph"))

    def _add_graph(self, item: Item) -> None:
        self.nodes: dict[str, Node] = {}
        for member in members(item, "nodes"):
            self._add_node(member)
        edges = list(self._edges(item))
        if isinstance(links := item.value.get("links"), list) and links:
            self.problem(item.line, stated("semantica_links", number=len(links)), harmless=True)
        if not self.nodes:
            self.problem(item.line, stated("semantica_empty"))
            return
        self._tag_entities(edges)
        for cycle in causes_first(list(self.nodes), ((e.source, e.target) for e in edges if e.explains))[1]:
            self.finding("cycle", cycle[0], stated("semantica_cycle", ids=cycle), self.nodes[cycle[0]].line)
        name = scalar_text(item.value.get("graph_id")) or self.path.stem
        self.reading.graphs.append(
            RecordGraph(name, Contents(self.nodes, tuple(edges)), self.name, "distance")
        )

    def _time(self, item: Item, value: dict[str, Any], key: str) -> datetime | None:
        return self.moment(item.line, key, value.get(key))

    def _add_node(self, item: Item) -> None:
        value = _flat(item.value)

        def text(*keys: str) -> str | None:
            return next((as_text(value[key]) for key in keys if value.get(key) not in (None, "")), None)

        if (node_id := scalar_text(value.get("id"))) is None:
            self.problem(item.line, stated("semantica_node_without_id", text=clip(item.text, 40)))
            return
        if first := self.nodes.get(node_id):
            message = stated("record_id_repeated", id=node_id, line=first.line)
            self.finding("repeated_id", node_id, message, item.line)
            return
        node = RecordNode(
            id=node_id,
            type=text("type"),
            is_decision=False,
            label=text("name", "content"),
            valid_from=self._time(item, value, "valid_from"),
            valid_until=self._time(item, value, "valid_until"),
            file=self.name,
            line=item.line,
            raw=item.text,
        )
        if _is_decision(value):
            confidence = value.get("confidence")
            node = replace(
                node,
                type="decision",
                is_decision=True,
                label=text("scenario", "content"),
                question=text("scenario", "content"),
                choice=text("outcome"),
                outcome=text("outcome"),
                agent=text("decision_maker"),
                rationale=text("reasoning"),
                confidence=confidence if type(confidence) in (int, float) else text("confidence"),
                timestamp=self._time(item, value, "timestamp"),
                tags=tuple(filter(None, [text("category")])),
            )
        elif {"outcome", "reasoning", "confidence"} <= value.keys():
            self.problem(item.line, stated("semantica_other_type", id=node_id, type=node.type), harmless=True)
        self.nodes[node_id] = node

    def _edges(self, graph: Item) -> Iterator[Edge]:
        if not isinstance(graph.value.get("edges"), list):
            self.problem(graph.line, stated("record_edges_not_listed"))
            return
        for item in members(graph, "edges"):
            value = _flat(item.value)
            source, target = (
                scalar_text(value.get(f"{end}_id", value.get(end))) for end in ("source", "target")
            )
            if source is None or target is None:
                self.problem(item.line, stated("semantica_edge_without_ends"))
                continue
            for end in (source, target):
                if end not in self.nodes:
                    self.nodes[end] = outside_node(end, "missing node", self.name, item.line)
            edge_type = (scalar_text(value.get("type")) or "").strip()
            yield Edge(
                source,
                target,
                edge_type,
                explains=edge_type.upper() in _CAUSAL,
                timestamp=self._time(item, value, "recorded_at"),
                valid_from=self._time(item, value, "valid_from"),
                valid_until=self._time(item, value, "valid_until"),
            )

    def _tag_entities(self, edges: Sequence[Edge]) -> None:
        """A decision's entities are stored only as edges. As tags, they are listed with it and found."""
        entities: dict[str, list[str]] = {}
        for edge in edges:
            if edge.type.lower() == "involves" and self.nodes[edge.source].is_decision:
                entities.setdefault(edge.source, []).append(self.nodes[edge.target].label or edge.target)
        for node_id, names in entities.items():
            node = self.nodes[node_id]
            self.nodes[node_id] = replace(node, tags=tuple(dict.fromkeys([*node.tags, *names])))


FORMAT = file_format(
    "semantica",
    "Semantica context graphs",
    lambda file: any(map(_is_context_graph, file.objects)),
    _GraphFile,
)
