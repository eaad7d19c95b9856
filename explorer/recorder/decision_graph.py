"""One graph of records in memory: build it, explain it, replay it, save it."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from explorer.analysis.ancestry import explain
from explorer.errors import ArgumentError, InputError
from explorer.formats.loader import load
from explorer.inputs import Reading
from explorer.model import Case
from explorer.phrases import listing
from explorer.records.assembly import build_graph, record_node
from explorer.records.graph import record_of
from explorer.records.record import GraphRecord


class DecisionGraph:
    """The records of one run."""

    def __init__(self) -> None:
        self._records: dict[str, GraphRecord] = {}
        self._name = "graph"
        self._case: Case | None = None

    @property
    def records(self) -> Mapping[str, GraphRecord]:
        """By node id, in the order in which they were added."""
        return MappingProxyType(self._records)

    def add_record(self, record: GraphRecord) -> None:
        if record.node_id in self._records:
            raise ArgumentError(f"The graph already has a node {record.node_id!r}. Give each its own id.")
        first = next(iter(self._records.values()), record)
        if record.graph_id != first.graph_id:
            raise ArgumentError(
                f"{record.node_id!r} has the graph_id {record.graph_id!r}, and this graph has "
                f"{first.graph_id!r}. Use one DecisionGraph for each."
            )
        self._records[record.node_id] = record
        self._name = record.graph_id or self._name
        self._case = None

    def topo_order(self) -> list[str]:
        """Node ids with evidence first, and otherwise in the order in which they were added."""
        return [node.id for _, node in self.as_case().decisions()]

    def explain(self, node_id: str, mode: Literal["why", "where", "impact"] = "why") -> dict[str, object]:
        """`{"node_id": ..., mode: [...]}`, with node ids for why and impact, and field names for where."""
        if mode not in ("why", "where", "impact"):
            raise ArgumentError(f"There is no mode {mode!r}. Use why, where or impact.")
        return {"node_id": node_id, mode: getattr(explain(self.as_case(), node_id), mode)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the records as JSON Lines, replacing the file."""
        text = "".join(record.as_line() for record in self._records.values())
        Path(path).write_text(text, encoding="utf-8", newline="\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str], graph: str | None = None) -> "DecisionGraph":
        """Read one graph of records. Whatever could not be read is raised as a Python warning."""
        case = load(path)
        graphs = [g for g in case.select(graph) if any(map(record_of, g.decisions))]
        if not graphs:
            raise InputError(f"{os.fspath(path)}: it holds no decision records. Open it with explorer.load.")
        if len(graphs) > 1:
            raise ArgumentError(
                f"{os.fspath(path)} holds {len(graphs)} graphs. Pass graph= one of: "
                f"{listing(g.id for g in graphs)}."
            )
        for remark in (*case.problems, *case.findings):
            warnings.warn(str(remark), stacklevel=2)
        loaded = cls()
        loaded._name = graphs[0].id
        loaded._records = {node.id: record for node in graphs[0].decisions if (record := record_of(node))}
        return loaded

    def as_case(self) -> Case:
        if self._case is None:
            nodes = {node_id: record_node(record, None) for node_id, record in self._records.items()}
            self._case = Case({self._name: build_graph(self._name, nodes, "", Reading())})
        return self._case
