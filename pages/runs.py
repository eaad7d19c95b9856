"""Which runs succeeded, what did the others miss, and what goes with failure?"""

from explorer.traces.graph import traces_among
from explorer.ui import shell
from explorer.ui.runs import views
from explorer.ui.widgets import controls, markup
from explorer.ui.widgets.assessment import Assessment

VIEWS = {
    "runs": "Runs",
    "trials": "Trials",
    "expected": "Expected calls",
    "failure": "What goes with failure",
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
shown = {"runs": views.all_runs, "trials": views.trials, "expected": views.expected, "failure": views.failure}
shown[view](runs)
