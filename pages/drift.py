"""Would it be decided the same again? What differs between two recordings?"""

from dataclasses import replace

import streamlit as st

from explorer.drift.calls.plan import with_model_calls
from explorer.ui import shell, visit
from explorer.ui.drift import (
    ablation_view,
    call_replay_view,
    call_sweep_view,
    comparison_view,
    exposure_view,
    history_view,
    replay_view,
    runs,
    shifts_view,
    sweep_view,
    what_if_view,
)
from explorer.ui.explore import view_of
from explorer.ui.widgets import controls, markup
from explorer.workspace.results import TITLES

VIEWS = {
    "exposure": "Where it could drift",
    "replay": "Replay",
    "sweep": "How fragile",
    "ablate": "What it depended on",
    "what-if": "What if",
    "shifts": "What shifted",
    "history": "Answers over time",
    "compare": "Compare two recordings",
}


opened = shell.enter_with_case("Would it be decided the same again?")
shell.require_graphs(opened.case)

case = opened.case
with shell.errors_shown():
    runs.reopen(opened)

trace = next(iter(with_model_calls([visit.current_graph(case)])), None)
can_replay = any(name in visit.providers() for name in case.census.providers)
can_send = trace is not None and any(call.gap is None for call in trace.flow.calls.calls.values())
only_trials = all(view_of(case, graph).has_trials for graph in case.graphs.values())
first_view = "replay" if can_replay or can_send else "compare" if only_trials else "exposure"
view = controls.view_switch(
    {name: title for name, title in VIEWS.items() if trace or name != "ablate"}, first_view
)
if view not in TITLES:
    visit.update(result=None)
with st.container():
    runs.under_way(opened, view)
shown = opened
if view in ("exposure", "replay", "sweep", "what-if") and not trace:
    shown = replace(opened, case=controls.narrowed(case))
with shell.errors_shown():
    match view:
        case "exposure":
            exposure_view.show(shown.case)
        case "replay" if trace:
            call_replay_view.show(opened, trace)
        case "sweep" if trace:
            call_sweep_view.show(opened, trace)
        case "ablate" if trace:
            ablation_view.show(opened, trace)
        case "what-if" if trace:
            markup.info(
                "A trace's tools are never run, so what would have followed another answer is not "
                "known. To ask whether another model would decide the same, pick a stand-in under Replay."
            )
        case "replay":
            replay_view.show(shown)
        case "sweep":
            sweep_view.show(shown)
        case "what-if":
            what_if_view.show(shown)
        case "shifts":
            shifts_view.show(opened)
        case "history":
            history_view.show(case)
        case "compare":
            comparison_view.show(opened)
if view in TITLES:
    runs.kept_list(opened)
