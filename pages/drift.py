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
    offer,
    replay_view,
    runs,
    shifts_view,
    sweep_view,
    what_if_view,
)
from explorer.ui.widgets import controls, markup
from explorer.workspace.results import TITLES

opened = shell.enter_with_case("Would it be decided the same again?")
shell.require_graphs(opened.case)

case = opened.case
with shell.errors_shown():
    runs.reopen(opened)

trace = next(iter(with_model_calls([visit.current_graph(case)])), None)
view = offer.choose_view(case, trace)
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
        case "ablate":
            markup.info(offer.NO_CALLS)
        case "what-if" if trace:
            markup.info(offer.NO_SEQUEL)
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
