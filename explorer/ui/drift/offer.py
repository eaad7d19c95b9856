"""Which views of the Drift page a case can answer. The others are folded away, each with its reason."""

from functools import partial

import streamlit as st

from explorer.model import Case, per_case
from explorer.phrases import count
from explorer.traces.graph import TraceGraph
from explorer.ui import visit
from explorer.ui.widgets import controls, markup, muted, tag

_VIEWS = {
    "replay": "Replay",
    "sweep": "How fragile",
    "ablate": "What it depended on",
    "what-if": "What if",
    "exposure": "Where it could drift",
    "shifts": "What shifted",
    "history": "Answers over time",
    "compare": "Compare two recordings",
    "gate": "Did it get worse?",
}
_OF_SOME_USE = ("exposure", "shifts")
NO_SEQUEL = (
    "A trace's tools are never run, so what would have followed another answer is not known. "
    "To ask whether another model would decide the same, pick a stand-in under Replay."
)
NO_CALLS = "It needs an agent's trace with the prompts of its model calls."


@per_case
def _repeats_a_question(case: Case) -> bool:
    asked: set[tuple[str, str | None]] = set()
    for graph in case.graphs.values():
        if graph.columnar:
            return True
        for question in (row.question for row in graph.rows()):
            if question and (graph.recording, question) in asked:
                return True
            asked.add((graph.recording, question))
    return False


def _obstacles(case: Case, trace: TraceGraph | None) -> dict[str, str]:
    found = {"what-if": NO_SEQUEL} if trace else {"ablate": NO_CALLS}
    if not trace and not case.census.providers:
        found |= dict.fromkeys(
            ("replay", "sweep", "what-if"),
            "No decision records its provider, its answer set and the fields it read, or its model's prompt.",
        )
    has_runs = any(graph.run for graph in case.graphs.values())
    if not has_runs:
        found["gate"] = "It compares two sets of an agent's runs."
    if not case.census.askable:
        found["exposure"] = (
            "The files do not say which decisions were sampled, so all count as open to drift."
        )
    if not _repeats_a_question(case):
        found |= dict.fromkeys(("shifts", "history"), "No recording asks a question more than once.")
    elif not case.census.dated:
        found |= dict.fromkeys(
            ["history", *["shifts"] * (len(case.recordings) < 2)], "No decision has a time."
        )
    if has_runs and len(case.graphs) > 1:
        found.pop("shifts", None)
    return found


def _first(case: Case, trace: TraceGraph | None, offered: list[str]) -> str:
    if any(name in visit.providers() for name in case.census.providers):
        return "replay"
    if trace and any(call.gap is None for call in trace.flow.calls.calls.values()):
        return "replay"
    if all(graph.run for graph in case.graphs.values()):
        return "compare"
    return next(name for name in offered if name in ("exposure", "shifts", "compare"))


def choose_view(case: Case, trace: TraceGraph | None) -> str:
    """A link to a view that is folded away still opens it."""
    obstacles = _obstacles(case, trace)
    first = _first(case, trace, [name for name in _VIEWS if name not in obstacles])
    folded = [name for name in _VIEWS if name in obstacles and name not in (first, visit.get("view"))]
    with markup.row():
        view = controls.view_switch({name: _VIEWS[name] for name in _VIEWS if name not in folded}, first)
        if folded:
            with st.popover(f"{count(len(folded), 'view')} not for these files", type="tertiary"):
                for name in folded:
                    with markup.row(wrap=False, width=560):
                        markup.show(tag("b", _VIEWS[name], ". "), muted(obstacles[name]))
                        if name in _OF_SOME_USE:
                            st.button(
                                "Open anyway", f"anyway-{name}", on_click=partial(visit.update, view=name)
                            )
    return view
