"""The arrangement of a view that runs something: its fields, what came of it, the graph and the table."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.intervals import in_percent
from explorer.drift.calls.planned_calls import with_model_calls
from explorer.drift.display import Rate, Table
from explorer.drift.plan import Plan
from explorer.drift.results import RowKind
from explorer.model import Case, Graph, Ref, per_case, title_of_run
from explorer.phrases import clip
from explorer.server.open_case import OpenCase
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Mark
from explorer.ui.explore.trace_values import with_flow
from explorer.ui.widgets import controls, desk, inspector, markup
from explorer.ui.widgets.tables import table


class Bench:
    def __init__(self, opened: OpenCase, shares: Sequence[float] = (5, 4)) -> None:
        self.opened = opened
        self.case = opened.case
        self.graph = visit.current_graph(self.case)
        self.trace = next(iter(with_model_calls(opened.case, [self.graph])), None)
        self.kind: RowKind = "call" if self.trace else "record"
        if not (self.trace or self.case.census.providers):
            markup.stop(
                "This graph cannot be replayed: no decision records its provider, its answer set and the "
                "fields it read, or the prompt of its model call. You can still compare it with a second "
                "recording."
            )
        # The ids of a trace's choices say nothing.
        self.labels = _labels(self.case, self.graph.id) if self.trace else {}
        self.still_about: Mapping[str, str] = {}
        """By a decision that a result is made of, the decision that the result is about."""
        # The fields and buttons; then what a run will take, its progress and its verdict.
        self.fields = markup.row(key="settings")
        self.said = st.container(gap="xsmall", key="said")
        self._desk = desk.lay_out(self.case, shares)
        self.left = self._desk.left
        # The panel has the selection at its top, and who answers at its foot.
        self.answer = self._desk.panel.container()
        self.setup = self._desk.panel.container()

    @property
    def subject(self) -> Ref | None:
        """The decision that is selected. A trace's reply is no node, so it has a parameter of its own."""
        selected = visit.selected(self.case)
        if self.trace is None:
            return selected
        node = visit.get("reply")
        if selected:
            call = self.trace.call_at(selected.node)
            node = call.id if call else None
        node = self.still_about.get(node or "", node)
        return Ref(self.graph.id, node) if node and node in self.labels else None

    def select(self, ref: Ref | None) -> None:
        if ref is None:
            visit.update(graph=self.graph.id, node=None, reply=None)
        elif self.case.has(ref):
            visit.update(graph=ref.graph, node=ref.node, reply=None)
        else:
            visit.update(graph=ref.graph, node=None, reply=ref.node)

    def label(self, node: str) -> str:
        return clip(self.labels.get(node, node), 60)

    def name_of(self, graph: str) -> str:
        """A kept result may name a graph as it was called under another name of its file."""
        title = title_of_run(self.case.graphs[graph]) if graph in self.case.graphs else None
        return clip(title or graph, 60)

    def headline(self, ref: Ref | None = None) -> None:
        ref = ref or visit.selected(self.case)
        if ref and self.case.has(ref):
            markup.show(inspector.headline(self.case.graphs[ref.graph], self.case.node(ref)))
        elif ref:
            markup.section(self.label(ref.node))

    def draw(
        self,
        key: str,
        marks: Mapping[Ref, Mark],
        captions: Mapping[Ref, str],
        remarks: Mapping[str, str] | None = None,
        drawn: Graph | None = None,
    ) -> None:
        """The graph and its picker, where `remarks` stand beside the graphs' names."""
        with self._desk.bar:
            graphs = controls.graph_picker(self.case, remarks=remarks, offer_all=not self.trace)
        if self.trace and not self.trace.decisions:
            markup.info("This run called no tool, so it has no graph. The table has its replies.")
            return
        if self.trace:
            graphs = [drawn or with_flow(self.case, self.trace)]
        selected = visit.selected(self.case)
        canvas.draw(self.case, key, graphs, selected, self.select, marks=marks.get, captions=captions)

    def table(self, key: str, cells: Table) -> None:
        """A row for each decision, which a click selects."""
        refs = list(map(Ref, cells.get("Graph", ()), cells.get("Node", ())))
        frame = frame_of(cells)
        if self.trace and refs:
            frame = frame.drop(columns=["Graph", "Node"])
            if len({ref.graph for ref in refs}) > 1:
                frame.insert(0, "Run", [self.name_of(ref.graph) for ref in refs])
        subject = self.subject
        picked = refs.index(subject) if subject in refs else None
        table(key, frame, lambda row: self.select(refs[row]), picked)


@per_case
def _labels(case: Case, graph: str) -> dict[str, str]:
    rows = Plan(case, graph=graph).rows
    return {row.node: f"{number}. {row.recorded_name}" for number, row in enumerate(rows, 1)}


def percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 1)


def frame_of(cells: Table) -> pd.DataFrame:
    """A rate becomes a number that can be sorted, and its interval."""
    columns: dict[str, list[Any]] = {}
    for heading, column in cells.items():
        if any(isinstance(cell, Rate) for cell in column):
            columns[f"{heading}, %"] = [rate and percent(rate.share) for rate in column]
            columns[f"{heading}, 95%"] = [rate and in_percent(rate.interval) for rate in column]
        else:
            columns[heading] = column
    return pd.DataFrame(columns)
