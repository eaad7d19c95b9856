"""Would it be decided the same again? What differs between two recordings?"""

from dataclasses import replace

from explorer.ui import controls, focus, shell, visit
from explorer.ui.drift_views import (
    comparing,
    exposure,
    history,
    providers,
    replaying,
    shifting,
    sweeping,
    what_if,
)

VIEWS = {
    "exposure": "Where it could drift",
    "replay": "Replay",
    "sweep": "How fragile",
    "what-if": "What if",
    "shifts": "What shifted",
    "history": "Answers over time",
    "compare": "Compare two recordings",
}

opened = shell.enter_with_case("Would it be decided the same again?")
shell.require_graphs(opened.case)

can_replay = any(name in visit.providers() for name in providers.names_in(opened.case))
only_traces = all(graph.trace for graph in opened.case.graphs.values())
first_view = "compare" if only_traces else "replay" if can_replay else "exposure"
view = controls.view_switch(VIEWS, default=first_view)
if view in ("exposure", "replay", "sweep", "what-if"):
    opened = replace(opened, case=focus.narrowed(opened.case))
match view:
    case "exposure":
        exposure.show(opened.case)
    case "replay":
        replaying.show(opened)
    case "sweep":
        sweeping.show(opened)
    case "what-if":
        what_if.show(opened)
    case "shifts":
        shifting.show(opened)
    case "history":
        history.show(opened.case)
    case "compare":
        comparing.show(opened)
