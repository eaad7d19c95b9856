"""Would it be decided the same again? What differs between two recordings?"""

from dataclasses import replace

from explorer.ui import shell, visit
from explorer.ui.drift import (
    comparison_view,
    exposure_view,
    history_view,
    replay_view,
    shifts_view,
    sweep_view,
    what_if_view,
)
from explorer.ui.explore import view_of
from explorer.ui.widgets import controls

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

can_replay = any(name in visit.providers() for name in opened.case.census.providers)
only_trials = all(view_of(opened.case, graph).has_trials for graph in opened.case.graphs.values())
first_view = "compare" if only_trials else "replay" if can_replay else "exposure"
view = controls.view_switch(VIEWS, default=first_view)
if view in ("exposure", "replay", "sweep", "what-if"):
    opened = replace(opened, case=controls.narrowed(opened.case))
match view:
    case "exposure":
        exposure_view.show(opened.case)
    case "replay":
        replay_view.show(opened)
    case "sweep":
        sweep_view.show(opened)
    case "what-if":
        what_if_view.show(opened)
    case "shifts":
        shifts_view.show(opened)
    case "history":
        history_view.show(opened.case)
    case "compare":
        comparison_view.show(opened)
