"""Amendments: the lines of a log that add a link or a tombstone to decisions recorded earlier."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from explorer.inputs import Item, Keys, SourceFile, scalar_text
from explorer.model import Edge, Tombstone
from explorer.model.nodes import outside_node
from explorer.records.record import SCHEMA_VERSION, other_version
from explorer.statements import stated

LinkType = Literal["CAUSED", "INFLUENCED", "PRECEDENT_FOR"]
LINK_TYPES: tuple[LinkType, ...] = get_args(LinkType)


class _Amendment(Struct, frozen=True, kw_only=True, tag_field="amendment"):
    schema_version: int = SCHEMA_VERSION
    graph_id: Annotated[str | None, Meta(description="Without it, the file's one graph")] = None
    target: Annotated[str, Meta(description="The node id of the decision that is amended")]
    timestamp: Annotated[str, Meta(description="When it was amended")]
    chain: Annotated[Any, Meta(description="The recorder's hash chain")] = None


class LinkAmendment(_Amendment, frozen=True, kw_only=True, tag="link"):
    """A typed causal edge from `source` to `target`."""

    source: str
    type: LinkType


class TombstoneAmendment(_Amendment, frozen=True, kw_only=True, tag="tombstone"):
    """Says that `target` no longer holds."""

    by: str
    reason: str


Amendment = LinkAmendment | TombstoneAmendment
_KEYS = Keys(
    ["amendment", "node_id", *LinkAmendment.__struct_fields__, *TombstoneAmendment.__struct_fields__]
)
_AS_TEXT = ("graph_id", "target", "source", "timestamp")


def is_amendment(value: dict[str, Any]) -> bool:
    if "node_id" in value:
        return False
    keys = _KEYS.respell(value)
    return "amendment" in keys and "node_id" not in keys


def apply_amendments(file: SourceFile, items: Sequence[Item]) -> None:
    """Add a log's links and tombstones to the graphs that were just read from it."""
    if not items:
        return
    reading = file.reading
    places = {graph.id: place for place, graph in enumerate(reading.graphs) if graph.recording == file.name}
    links: dict[int, dict[tuple[str, str, str], Edge]] = {}
    for item in items:
        if (amendment := _amendment(file, item)) is None:
            continue
        graph_id = amendment.graph_id or file.path.stem
        place = places.get(graph_id)
        if place is None or amendment.target not in reading.graphs[place].nodes:
            file.problem(
                item.line, stated("amendment_without_target", target=amendment.target, graph=graph_id)
            )
            continue
        at = file.moment(item.line, "timestamp", amendment.timestamp)
        if isinstance(amendment, LinkAmendment):
            key = amendment.source, amendment.target, amendment.type
            links.setdefault(place, {}).setdefault(key, Edge(*key, explains=False, timestamp=at))
        else:
            who, why = amendment.by, amendment.reason
            reading.tombstones.append(
                Tombstone(file.name, graph_id, amendment.target, who, at, why, file.name, item.line)
            )
    for place, added in links.items():
        graph = reading.graphs[place]
        for edge in graph.edges:
            added.pop((edge.source, edge.target, edge.type), None)
        outside = {
            source: outside_node(source, "outside source", file.name)
            for source, _, _ in added
            if source not in graph.nodes
        }
        reading.graphs[place] = graph.holding({**graph.nodes, **outside}, (*graph.edges, *added.values()))


def _amendment(file: SourceFile, item: Item) -> Amendment | None:
    value = _KEYS.respell(item.value)
    value = value | {key: text for key in _AS_TEXT if (text := scalar_text(value.get(key))) is not None}
    version = value.pop("schema_version", SCHEMA_VERSION)
    if scalar_text(version) != str(SCHEMA_VERSION):
        file.problem(item.line, other_version(version, SCHEMA_VERSION))
        return None
    try:
        amendment: Amendment = msgspec.convert(value, Amendment)
    except msgspec.ValidationError as error:
        file.problem(item.line, stated("amendment_invalid", error=error))
        return None
    return amendment
