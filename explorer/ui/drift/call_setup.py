"""What the views of a trace's model calls share: which calls, who answers, their tools, and what it takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
import pandas as pd
import streamlit as st

from explorer.drift.calls.plan import Plan, RecordedChoice, describe_obstacles, graphs_with
from explorer.drift.calls.tool_lists import ToolList, drafted_tools, parse_tools
from explorer.drift.graph_replay import REPLY
from explorer.errors import ExplorerError
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Ref, per_case, title_of_run
from explorer.phrases import clip, count, listing
from explorer.server import visitor
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.traces.graph import TraceGraph
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Mark
from explorer.ui.explore.trace_values import with_flow
from explorer.ui.widgets import jobs, markup
from explorer.ui.widgets.tables import table
from explorer.workspace.results import Result, ResultKind
from . import provider_choice
from .bench import Bench

_SCOPES = {"decision": "This decision", "run": "This run", "all": "All runs"}
_TOOLS = {"none": "Leave those calls out", "draft": "Draft them from the calls seen", "file": "Upload them"}


@per_case
def choices_in(case: Case, graph: TraceGraph) -> dict[str, RecordedChoice]:
    """Each tool call and each reply of a run, in order."""
    return {each.node: each for call in Plan(case, [graph], {}).calls for each in call.chosen}


def labels_in(case: Case, graph: TraceGraph) -> dict[str, str]:
    chosen = choices_in(case, graph).values()
    return {each.node: f"{number}. {each.tool or REPLY}" for number, each in enumerate(chosen, 1)}


def subject(case: Case, graph: TraceGraph) -> str | None:
    """The tool call that is selected, or the reply. A reply is no node, so it has a parameter of its own."""
    selected = visit.selected(case)
    call = graph.call_at(selected.node) if selected else None
    return call.id if call else None if selected else visit.get("reply")


def select(case: Case, graph: str, node: str | None) -> None:
    is_node = node in case.graphs[graph].nodes
    visit.update(graph=graph, node=node if is_node else None, reply=None if is_node else node)


def seeds_field(default: int, key: str) -> int:
    most = (current_settings().demo or LIMITS).seeds
    return st.number_input(
        "Seeds", 1, most, min(default, most), 10, width=190, key=key, persist_state="session"
    )


class Setup(NamedTuple):
    opened: OpenCase
    plan: Plan
    options: jobs.Given
    fresh: bool

    def settings(self, **more: object) -> jobs.Given:
        return jobs.Given(self.options.case, {**self.options.options, **more})

    def announce(self, times: int = 1, controls: bool = False) -> None:
        left_out = [f"Left out. {each}" for each in describe_obstacles(self.plan)]
        markup.line(self.plan.announcement(times, controls), " ", " ".join(left_out[:3]))

    def start(self, kind: ResultKind, doing: str, run: Callable[..., Result], settings: jobs.Given) -> None:
        work = partial(run, graphs_with(self.opened.case, calls=True), fresh=self.fresh)
        provider_choice.start(kind, self.opened, doing, work, settings)


def scope_field(opened: OpenCase, graph: TraceGraph) -> tuple[list[Graph], str | None]:
    traces, node = graphs_with(opened.case, calls=True), subject(opened.case, graph)
    scopes = [name for name in _SCOPES if name != "all" or len(traces.graphs) > 1]
    scope = st.segmented_control(
        "Send again",
        scopes,
        default="run",
        format_func=_SCOPES.__getitem__,
        required=True,
        key=f"set-scope-{opened.id}",
        persist_state="session",
    )
    if scope == "decision":
        return ([graph], node) if node in choices_in(opened.case, graph) else ([], None)
    return traces.select(None) if scope == "all" else [graph], None


def set_up(
    opened: OpenCase, graph: TraceGraph, graphs: Sequence[Graph], node: str | None, places: Bench
) -> Setup:
    with places.setup:
        answering = provider_choice.pick(opened, graphs or [graph], "Who answers")
        fresh = st.toggle(
            "Ask anew", help="Otherwise a reply that is kept from before is used again, at no cost."
        )
        lacking = Plan(opened.case, graphs, {}, node=node).lacking_tools
        tools = _tools(opened, lacking) if lacking else None
    if not graphs:
        with places.said:
            markup.line("Click a tool call on the graph, or a row of the table.")
    options = provider_choice.given(
        opened, graphs or [graph], answering, node=node if graphs else "", tools=tools
    )
    return Setup(opened, Plan(opened.case, graphs, *answering, tools, node), options, fresh)


def _tools(opened: OpenCase, lacking: int) -> ToolList | None:
    held = f"set-tool-list-{opened.id}"

    def take() -> None:
        if upload := st.session_state["tools-file"]:
            st.session_state.pop(held, None)
            try:
                st.session_state[held] = msgspec.to_builtins(parse_tools(upload.name, upload.getvalue()))
            except ExplorerError as error:
                st.session_state["tools-fault"] = str(error)
            visitor.release(upload.file_id)

    way = st.segmented_control(
        f"The trace lost the tool definitions of {count(lacking, 'call')}",
        list(_TOOLS),
        default="none",
        format_func=_TOOLS.__getitem__,
        required=True,
        key=f"set-tools-{opened.id}",
        persist_state="session",
    )
    if way == "draft":
        draft = drafted_tools(opened.case)
        with markup.row():
            markup.line(
                f"The draft has {count(len(draft.tools), 'tool')}, without descriptions. The result is "
                "simulated."
            )
            markup.download(
                "Download it, to correct and upload", draft.as_file, "tools.json", type="tertiary"
            )
        return draft
    if way == "file":
        st.file_uploader(
            "A JSON list of tool definitions, as the model is sent them", key="tools-file", on_change=take
        )
        if fault := st.session_state.pop("tools-fault", None):
            markup.error(fault)
        if held in st.session_state:
            supplied = msgspec.convert(st.session_state[held], ToolList)
            markup.line(f"Supplied: {listing(tool.name for tool in supplied.tools)}.")
            return supplied
    return None


def draw(
    key: str,
    case: Case,
    graph: TraceGraph,
    marks: Mapping[str, Mark],
    captions: Mapping[str, str],
    drawn: Graph | None = None,
) -> None:
    """One run, marked by node."""
    if not graph.decisions:
        return markup.info("This run called no tool, so it has no graph. The table has its replies.")
    return canvas.draw(
        case,
        key,
        [drawn or with_flow(case, graph)],
        visit.selected(case),
        lambda ref: select(case, graph.id, ref.node if ref else None),
        marks=lambda ref: marks.get(ref.node),
        captions={Ref(graph.id, node): caption for node, caption in captions.items()},
    )


def rows_table(
    key: str,
    case: Case,
    graph: TraceGraph,
    columns: Sequence[str],
    rows: Iterable[tuple[Any, Sequence[object]]],
) -> None:
    """Each row is an outcome or a rate, with its cells. A click selects its call."""
    listed = list(rows)
    refs = [Ref(each.graph, each.node) for each, _ in listed]
    frame = pd.DataFrame([cells for _, cells in listed], columns=list(columns))
    if len({ref.graph for ref in refs}) > 1:
        frame.insert(0, "Run", [clip(title_of_run(case.graphs[ref.graph]) or ref.graph, 50) for ref in refs])
    picked = Ref(graph.id, subject(case, graph) or "")
    table(key, frame, lambda row: select(case, *refs[row]), refs.index(picked) if picked in refs else None)
