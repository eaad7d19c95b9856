"""May we ship? Two sets of runs, compared beyond chance."""

import pandas as pd
import streamlit as st

from explorer.evaluation.gate.results import HEADINGS, VERDICTS, Gate, WorseTask
from explorer.evaluation.gate.verdict import compare_runs
from explorer.evaluation.prices import Prices
from explorer.export.gate_files import as_junit, as_markdown
from explorer.model import Case, per_case
from explorer.phrases import count
from explorer.rules.own_rules import Rules
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import badge, fields, inspector, markup, tag
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import row_chosen
from explorer.uses.gate import handed_over
from . import comparison_view

_NOTICES = {"regressed": "error", "too_few": "warning", "no_regression_shown": "info"}


@per_case
def _gate(base: Case, new: Case, rules: str | None, success: str | None) -> Gate:
    own = Rules(rules) if rules else None
    return compare_runs(base, new, (own, own), success, Prices(current_settings().prices))


def show(opened: OpenCase) -> None:
    with markup.row(key="settings"):
        sides = comparison_view.choose_sides(opened, of_graphs=False)
        is_swapped = bool(sides) and fields.switch("A is the new side", "swapped")
    if not sides:
        return
    base, new = sides[::-1] if is_swapped else sides
    result = _gate(base, new, Assessment(opened).rules, visit.get("success"))
    which = "B is the base, and A is new" if is_swapped else "A is the base, and B is new"
    markup.notice(
        _NOTICES[result.verdict],
        tag("b", f"{VERDICTS[result.verdict]}. "),
        " ".join(result.reasons),
        badge("inferred"),
    )
    markup.line(f"{which}: {result.runs[0]:,} and {result.runs[1]:,} runs. ", " ".join(result.warnings))
    rows = ([tag("b", cell) if each.regressed else cell for cell in each.cells] for each in result.measures)
    markup.show(markup.grid(HEADINGS, rows))
    if result.worse_tasks:
        _tasks(result.worse_tasks, base, new)
    with markup.buttons():
        markup.download("JUnit XML", lambda: as_junit(handed_over(result)), "gate.xml")
        markup.download("Markdown", lambda: as_markdown(handed_over(result)), "gate.md")


def _tasks(worse: list[WorseTask], base: Case, new: Case) -> None:
    left, right = st.columns(2)
    with left:
        markup.section(f"{count(len(worse), 'task')} succeeded less often", "Some will by chance alone.")
        frame = pd.DataFrame(
            [task.cells for task in worse], columns=["Task", "Base", "New", "Where it parts"]
        )
        task = worse[row_chosen("worse-tasks", "task", frame, rows=7)]
    with right, st.container(border=True):
        parting = task.parting
        markup.section(f"Task {task.task}", parting.statement, basis="inferred")
        names = f"Passed: {parting.passed} (base)", f"Failed: {parting.failed} (new)"
        if parting.in_passed or parting.in_failed:
            inspector.two_records(base, parting.in_passed, new, parting.in_failed, names)
        else:
            markup.line(". ".join(names))
