"""The views of the Runs page. Every count in them opens its runs."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from explorer.evaluation.associations import NO_CAUSE, Trait, association_rows, beyond_chance, statement_on
from explorer.evaluation.expected import KINDS
from explorer.evaluation.prices import Prices
from explorer.evaluation.runs import AgentRun, RunTable, choices_in, counterpart
from explorer.model import Case, per_case
from explorer.phrases import clip, count
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import charts, fields, markup, run_table, tag
from explorer.ui.widgets.tables import row_chosen, table

_CHARTED = 8


@per_case
def _choices(case: Case) -> tuple[list[str], list[str]]:
    return choices_in(case, Prices(current_settings().prices))


def options(case: Case) -> None:
    tools, names = _choices(case)
    ignored = [each for each in visit.several("ignore") if each in tools]
    with st.popover(f"Leave out tools ({len(ignored):,})" if ignored else "Leave out tools"):
        markup.line("Tick those that should not count at all. Look-ups are left out of the reasons anyway.")
        labels = {tool: markup.plain(tool) for tool in tools}
        fields.several("Tools", "ignore", labels, pills=True, label_visibility="collapsed")
    if offered := list(dict.fromkeys([*names, *filter(None, [visit.get("success")])])):
        look: dict[str, Any] = {"placeholder": "Success: the reward", "label_visibility": "collapsed"}
        fields.choice("Success is by", "success", offered, None, width=220, **look)


def _with(trait: Trait) -> None:
    visit.update(view="runs", trait=f"{trait.kind}:{trait.name or ''}")


def _reasons(runs: RunTable) -> None:
    markup.section("Why runs fail", basis="inferred")
    for number, reason in enumerate(runs.reasons):
        with markup.row(wrap=False, key=f"reason-{number}"):
            markup.show(tag("b", reason.label), reason.sentence(runs.failed).removeprefix(reason.label))
            st.button(
                "List them",
                f"list-{number}",
                on_click=_with,
                args=(Trait(reason.kind, reason.name),),
                type="tertiary",
            )
            if st.button("See an example", f"example-{number}", type="tertiary"):
                run = next(run for run in runs.runs if run.graph == reason.example)
                mismatches = getattr(run, reason.kind) if reason.kind in KINDS else ()
                calls = (each.decision for each in mismatches if each.tool in reason.tools)
                visit.go("explore", graph=run.graph, node=next(calls, None))
    if remarks := runs.remarks_on_reasons:
        markup.line(" ".join(remarks))


def all_runs(runs: RunTable) -> None:
    if runs.failed and not visit.get("trait"):
        with st.container(gap="xxsmall", key="reasons"):
            _reasons(runs)
    kind, _, name = (visit.get("trait") or "").partition(":")
    having = {run.graph for run in runs.runs if (kind, name or None) in run.traits}
    if having:
        with markup.row():
            markup.show("Only runs with: ", tag("b", Trait(kind, name or None).label))
            st.button("Show all", on_click=lambda: visit.update(trait=None), type="tertiary")
    elif kind:
        fields.fault(
            f"The link asks for runs with “{clip(name or kind, 60)}”, and none has it. These are all."
        )
    if graph := run_table.show("runs", runs, having or None):
        visit.go("explore", graph=graph, node=None)


def compare_button(runs: RunTable, graph: str, key: str = "compare") -> None:
    if other := counterpart(runs, graph):
        which = {True: "a successful", False: "a failed", None: "another"}[other.success]
        if st.button(f"Compare with {which} trial", key=key, icon=":material/difference:"):
            visit.go("drift", view="compare", other="graphs", graph=graph, node=None, a=graph, b=other.graph)


def trials(runs: RunTable) -> None:
    tasks: dict[int, list[AgentRun]] = {}
    for run in runs.runs:
        tasks.setdefault(run.group, []).append(run)
    listed = [
        sorted(each, key=lambda run: run.trial if type(run.trial) is int else 0) for each in tasks.values()
    ]
    if runs.pass_hat_k:
        pairs = list(enumerate(zip(runs.pass_hat_k, runs.pass_hat_k_intervals, strict=True), 1))
        markup.figures(
            *(
                (f"{share:.3f}", f"pass^{k} ({low:.2f} to {high:.2f})")
                for k, (share, (low, high)) in pairs[:5]
            )
        )
        markup.line(
            "pass^k is the chance that k trials of a task all succeed, with its 95% interval over tasks. ",
            "; ".join(runs.passes[5:]),
        )
    first_mixed = next((n for n, own in enumerate(listed) if len({run.success for run in own}) > 1), 0)
    left, right = st.columns([5, 4])
    with left:
        signs = {True: "✓", False: "✕", None: "?"}
        rows = [
            (
                each[0].task or clip(each[0].request or each[0].graph, 50),
                " ".join(signs[run.success] for run in each),
                sum(bool(run.success) for run in each),
                len(each),
            )
            for each in listed
        ]
        frame = pd.DataFrame(rows, columns=["Task", "Its trials, in order", "Succeeded", "Of"])
        at = row_chosen("tasks", "task", frame, first_mixed, rows=11)
    with right, st.container(border=True):
        _task(runs, listed[at])


def _task(runs: RunTable, own: Sequence[AgentRun]) -> None:
    markup.section(f"Task {own[0].task}" if own[0].task else "The task", clip(own[0].request or "", 200))
    for number, run in enumerate(own[:_CHARTED]):
        with markup.row():
            name = run.graph if run.trial is None else f"Trial {run.trial}"
            markup.show(
                tag("b", clip(name, 30)),
                f" {run_table.SUCCESS[run.success] or ''}, {count(run.calls, 'call')}",
            )
            if st.button("Open", key=f"open-{number}", type="tertiary"):
                visit.go("explore", graph=run.graph, node=None)
            if not run.success:
                compare_button(runs, run.graph, f"compare-{number}")
    if own[_CHARTED:]:
        markup.line(f"The table of runs has {count(len(own) - _CHARTED, 'more trial')}.")


def expected(runs: RunTable) -> None:
    if not (expecting := sum(run.missing is not None for run in runs.runs)):
        return markup.info(
            "These files do not say which calls were expected. The results of tau-bench and tau2 do."
        )
    markup.section(
        "Against the expected calls",
        f"{count(expecting, 'run')} list them. A call that failed counts as not made.",
        basis="inferred",
    )
    with st.container(horizontal=True):
        for kind, word in KINDS.items():
            number = sum(Trait(kind, None) in run.traits for run in runs.runs)
            st.button(
                f"{word}: {count(number, 'run')}",
                disabled=not number,
                on_click=_with,
                args=(Trait(kind, None),),
            )
    listed = [each for each in runs.mismatches if each.tool not in runs.look_ups]
    rows = [(KINDS[each.kind], each.tool, each.runs, each.calls) for each in listed]
    markup.line("Click a row to list its runs. Each run's missing calls are drawn in its graph.")
    table(
        "mismatches",
        pd.DataFrame(rows, columns=["Kind", "Tool", "Runs", "Calls"]),
        lambda row: _with(Trait(listed[row].kind, listed[row].tool)),
    )
    if look_ups := [each for each in runs.mismatches if each.tool in runs.look_ups]:
        with st.expander("Look-ups, which these counts leave out"):
            cells = ((KINDS[each.kind], each.tool, f"{each.runs:,}") for each in look_ups)
            markup.show(markup.grid(("Kind", "Tool", "Runs"), cells))


def failure(runs: RunTable) -> None:
    found = runs.associations
    markup.info(statement_on(found), f" {NO_CAUSE}" * bool(found), markup.badge("inferred"))
    by_chance = len(found) - len(beyond_chance(found))
    if not (by_chance and fields.switch(f"Also the {by_chance:,} that chance explains", "every-trait")):
        found = beyond_chance(found)
    if not found:
        return
    headings, rows = association_rows(found)
    markup.line("Click a row to list its runs.")
    table(
        "associations",
        pd.DataFrame(rows, columns=headings),
        lambda row: _with(Trait(found[row].kind, found[row].name)),
        rows=8,
    )
    top = found[:_CHARTED]
    markup.section("Success with and without, and 95% intervals")
    series = {"With it": [each.with_it for each in top], "Without it": [each.without_it for each in top]}
    charts.rates(
        "associations",
        [each.label for each in top],
        {name: [(s.rate, s.interval) for s in shares] for name, shares in series.items()},
    )
