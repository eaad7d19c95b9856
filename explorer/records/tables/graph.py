"""A table as a graph without edges."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import msgspec

from explorer.errors import LimitError
from explorer.limits import LIMITS
from explorer.model import Census, Contents, Edge, Graph, Node, ValueRead
from explorer.model.columns import Tabular
from explorer.records.graph import RecordGraph, RecordNode
from .table import Table

_FEW = 300


class _RowNode(RecordNode, frozen=True, kw_only=True, gc=False):
    left_out: dict[str, object]

    def particulars(self) -> tuple[dict[str, object], dict[str, object]]:
        return {}, self.left_out


def _nodes(table: Table, rows: Sequence[int]) -> Iterator[Node]:
    def field(name: str) -> Iterable[Any]:
        codes, values = table.field(name)
        return map(values.__getitem__, codes[rows].tolist())

    headings, inputs = table.grid.headings, table.input_names
    ignored = [name for name in table.other_names if name not in table.roles.values()]
    written = zip(*(table.values(name, rows, as_written=True) for name in headings), strict=True)
    read = zip(*(table.values(name, rows) for name in inputs), strict=True) if inputs else repeat(())
    fields = zip(
        *map(field, ("id", "type", "question", "choice", "agent", "time", "rationale", "outcome")),
        strict=True,
    )
    for row, texts, values, (name, kind, question, choice, agent, time, rationale, outcome) in zip(
        rows, written, read, fields, strict=False
    ):
        whole = dict(zip(headings, texts, strict=True))
        given = {key: value for key, value in zip(inputs, values, strict=True) if value is not None}
        yield _RowNode(
            id=name,
            type=kind,
            question=question,
            choice=choice,
            agent=agent,
            timestamp=time,
            rationale=rationale,
            outcome=outcome,
            has_causes=False,
            consumed=tuple(given) if inputs else None,
            inputs=given if inputs else None,
            left_out={key: whole[key] for key in ignored if whole[key] is not None},
            file=table.grid.file,
            line=table.line(row),
            raw=msgspec.json.encode(whole).decode(),
        )


class _Rows(Mapping[str, Node]):
    def __init__(self, table: Table) -> None:
        self.table, self._asked = table, 0

    @cached_property
    def built(self) -> tuple[Node, ...]:
        table = self.table
        if table.size * len(table.grid.headings) > LIMITS.cells_built:
            raise LimitError(
                f"{table.grid.file}: this goes through every decision, and the table has more than "
                f"{LIMITS.cells_built:,} cells. Use summary, rates, alike or sample, or open a part of it."
            )
        return tuple(_nodes(table, range(table.size)))

    def __getitem__(self, name: str) -> Node:
        row = self.table.positions[name]
        self._asked += 1
        # Whoever asks for many rows is going through them all.
        if self._asked > _FEW and self.table.size * len(self.table.grid.headings) <= LIMITS.cells_built:
            return self.built[row]
        return next(_nodes(self.table, [row]))

    def __contains__(self, name: object) -> bool:
        return name in self.table.positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.table.ids)

    def __len__(self) -> int:
        return self.table.size


class _NoEdges(dict[str, list[Edge]]):
    def __missing__(self, name: str) -> list[Edge]:
        return []


class _Contents(Contents):
    nodes: _Rows
    incoming = outgoing = _NoEdges()

    @cached_property
    def position(self) -> Mapping[str, int]:
        return self.nodes.table.positions

    @cached_property
    def decisions(self) -> tuple[Node, ...]:
        return self.nodes.built


class TableGraph(RecordGraph):
    def __init__(self, graph_id: str, table: Table) -> None:
        super().__init__(graph_id, _Contents(_Rows(table)), table.grid.file)
        self.table = table

    @property
    def columnar(self) -> Tabular | None:
        return self.table

    @property
    def is_one_run(self) -> bool | None:
        return False

    @property
    def decision_ids(self) -> Sequence[str]:
        return self.table.ids

    def content(self, node: Node) -> dict[str, Any]:
        """Its cells as they are written, whatever a reviewer says that the columns mean."""
        return {"cells": msgspec.json.decode(node.raw or "null")}

    def holding(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> Graph:
        """With all its rows, as when a reviewer links two, it is still the table."""
        if nodes is self.nodes:
            return super().holding(nodes, edges)
        return RecordGraph(self.recorded_id, Contents(nodes, tuple(edges)), self.recording).renamed(self.id)

    def where(self, node: Node) -> list[ValueRead] | None:
        """A row that has the id `age` is no source of the column `age`."""
        if node.inputs is None:
            return None
        return [ValueRead(name, value, "input") for name, value in node.inputs.items()]

    def count_into(self, census: Census) -> None:
        table = self.table
        census.nodes += table.size
        census.edges += len(self.edges)
        census.decisions += table.size
        census.searchable += table.size
        census.with_reads += table.size if table.input_names else 0
        census.dated += table.dated
        census.bases["recorded"] = None
