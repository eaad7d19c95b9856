"""Which runs succeeded, what did the others miss, and what goes with failure?"""

from explorer.traces.graph import traces_among
from explorer.ui import shell
from explorer.ui.runs import changes_view, cost_view, tools_view, views
from explorer.ui.widgets import controls, markup
from explorer.ui.widgets.assessment import Assessment

VIEWS = {
    "runs": "Runs",
    "trials": "Trials",
    "expected": "Expected calls",
    "failure": "What goes with failure",
    "changes": "Changed files",
    "cost": "Cost",
    "tools": "Tools",
}

opened = shell.enter_with_case("Why do runs fail?")
if not traces_among(opened.case.graphs.values()):
    markup.stop("This case holds no agent traces, so it has no runs. The Explore page lists its decisions.")
with markup.row():
    view = controls.view_switch(VIEWS)
    views.options(opened.case)
assessment = Assessment(opened)
runs = assessment.runs
markup.line(
    " ".join([runs.statement, *runs.warnings]),
    "" if assessment.is_due else " Findings are counted once the Audit page has run.",
)
match view:
    case "changes":
        changes_view.show(opened.case)
    case "tools":
        tools_view.show(assessment)
    case "cost":
        cost_view.show(runs)
    case "trials":
        views.trials(runs)
    case "expected":
        views.expected(runs)
    case "failure":
        views.failure(runs)
    case _:
        views.all_runs(runs)
