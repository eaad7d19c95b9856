"""Would it be decided the same again? What differs between two recordings?"""

import streamlit as st

from explorer.drift.calls.planned_calls import with_model_calls
from explorer.ui import shell, visit
from explorer.ui.drift import (
    ablation_view,
    comparison_view,
    exposure_view,
    gate_view,
    history_view,
    kept_results,
    offer,
    replay_view,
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
    kept_results.reopen(opened)

trace = next(iter(with_model_calls(case, [visit.current_graph(case)])), None)
view = offer.choose_view(case, trace)
if view not in TITLES:
    visit.update(result=None)
with st.container():
    kept_results.under_way(opened, view)
with shell.errors_shown():
    match view:
        case "exposure":
            exposure_view.show(case if trace else controls.narrowed(case))
        case "ablate" if trace:
            ablation_view.show(opened, trace)
        case "ablate":
            markup.info(offer.NO_CALLS)
        case "what-if" if trace:
            markup.info(offer.NO_SEQUEL)
        case "replay":
            replay_view.show(opened)
        case "sweep":
            sweep_view.show(opened)
        case "what-if":
            what_if_view.show(opened)
        case "shifts":
            shifts_view.show(opened)
        case "history":
            history_view.show(case)
        case "gate":
            gate_view.show(opened)
        case "compare":
            comparison_view.show(opened)
if view in TITLES:
    kept_results.kept_list(opened)
