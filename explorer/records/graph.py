"""A graph of recorded decisions. Its edges are causes that the file states."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from explorer.inputs import Keys
from explorer.model import Alternative, Census, Contents, Edge, Graph, Node, ProviderCall
from explorer.model.graph import Order
from explorer.model.walks import breadth_first, depth_first
from explorer.phrases import as_text, text_or_none
from .record import GraphRecord


class RecordNode(Node, frozen=True, kw_only=True, gc=False):
    record: GraphRecord | None = None
    """None in the formats that are not our own."""
    listed: tuple[Alternative, ...] | None = None
    """Its alternatives, where the file lists them apart from an answer set."""
    error: str | None = None
    confidence: float | str | None = None
    has_causes: bool = True
    consumed: tuple[str, ...] | None = None
    inputs: Mapping[str, Any] | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None

    @property
    def alternatives(self) -> tuple[Alternative, ...] | None:
        if self.listed is not None or not self.record or self.record.answer_set is None:
            return self.listed
        return tuple(Alternative(answer) for answer in self.record.answer_set if answer != self.choice)

    @property
    def carried_on(self) -> bool:
        return self.basis == "recorded" and "replay_of" in ((self.record and self.record.extra) or ())

    @property
    def call(self) -> ProviderCall:
        if (record := self.record) is None:
            return super().call
        return ProviderCall(
            record.provider,
            record.question,
            record.answer_set or (),
            record.consumed_fields,
            record.inputs,
            record.provider_seed,
            record.deterministic,
            record.provider_fingerprint,
            record.state_hash,
        )

    def particulars(self) -> tuple[dict[str, object], dict[str, object]]:
        if (record := self.record) is None:
            return {}, {}
        claim = {True: "deterministic", False: "not deterministic", None: "determinism not recorded"}
        seed = "none" if record.provider_seed is None else record.provider_seed
        return {
            "Provider": record.provider,
            "Seed": f"{seed} ({claim[record.deterministic]})",
            "Calibration": record.calibration or "none",
            "State hash": record.state_hash,
        }, record.extra or {}


def record_of(node: Node) -> GraphRecord | None:
    return node.record if isinstance(node, RecordNode) else None


class RecordGraph(Graph):
    def __init__(self, graph_id: str, contents: Contents, recording: str, order: Order = "recording") -> None:
        super().__init__(graph_id, contents, recording)
        self.ancestry_order = order

    def why(self, node_id: str) -> list[str]:
        if self.ancestry_order == "recording":
            return super().why(node_id)
        if self.ancestry_order == "walk":
            return self.contents.recorded(depth_first(node_id, self._towards_causes)[:-1])
        distance: dict[str, int] = {}
        for before, node in breadth_first([node_id], self._towards_causes):
            distance[node] = 0 if before is None else distance[before] + 1
        return self.contents.recorded(sorted(distance, key=lambda node: -distance[node])[:-1])

    def _listed(self, node_ids: Iterable[str]) -> list[str]:
        return (
            super()._listed(node_ids)
            if self.ancestry_order == "recording"
            else self.contents.recorded(node_ids)
        )

    def causes(self, node: Node) -> list[Edge]:
        """A record's typed links claim a cause too, though they add nothing to why. A reviewer's do not."""
        if record_of(node):
            return [edge for edge in self.incoming[node.id] if edge.basis == "recorded"]
        return super().causes(node)

    @property
    def is_one_run(self) -> bool | None:
        ids = self.decision_ids
        record = record_of(self.node(ids[0])) if ids else None
        if record and record.graph_id:
            return True
        return None if record and record.evidence is not None else False

    @cached_property
    def is_named_after_file(self) -> bool:
        return super().is_named_after_file and not self.is_one_run

    def as_record(self, node: Node) -> dict[str, Any]:
        return record.as_json() if (record := record_of(node)) else super().as_record(node)

    def count_into(self, census: Census) -> None:
        super().count_into(census)
        for node in self.decisions:
            if record := record_of(node):
                census.has_causes |= node.has_causes
                census.hashed += bool(record.state_hash)
                census.chained += bool(record.chain)
                if node.call.is_askable:
                    census.askable += 1
                    census.unseeded += record.provider_seed is None and not record.deterministic
                    census.providers[record.provider or ""] = None


_ALTERNATIVE = Keys("option reason")


def alternative(value: object) -> Alternative:
    """A bare option, or an object with an option and a reason."""
    if "option" not in (keys := _ALTERNATIVE.of(value)):
        return Alternative(as_text(value))
    return Alternative(as_text(keys["option"]), text_or_none(keys.get("reason")))
