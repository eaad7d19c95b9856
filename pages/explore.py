"""Why was this decided, what did it read, and what depends on it?"""

from explorer.ui import shell, visit
from explorer.ui.explore import view_of
from explorer.ui.widgets.assessment import Assessment

assessment = Assessment(shell.enter_with_case("Why was this decided?"))
case = assessment.reviewed
shell.require_graphs(case)
view_of(case, visit.current_graph(case)).explore(assessment)
