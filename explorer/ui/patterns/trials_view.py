"""Several trials of one task: where they part, and which branch went on to succeed."""

from collections.abc import Sequence

import streamlit as st

from explorer.model import Case, Node, per_case
from explorer.phrases import clip, count
from explorer.traces.trials import Parting, Trial, partings, tasks
from explorer.ui import visit
from explorer.ui.widgets import Html, badge, fields, markup, muted, tag

_PARTINGS_AT_FIRST = 5
_NAMED = 6
_ACROSS = 3

_tasks = per_case(tasks)


def show(case: Case) -> None:
    found = _tasks(case)
    if not found:
        return markup.info(
            "No task was tried twice in this case. Open several traces that have the same request or task "
            "id. Any two recordings can also be compared on the Drift page."
        )
    names = {
        str(n): f"{clip(task.name, 110)} · {count(len(task.trials), 'trial')}" for n, task in enumerate(found)
    }
    task = found[int(fields.choice("Task", "task", names, "0"))]
    places = partings(task.trials)
    markup.show(
        tag("p", _verdict(task.trials)),
        muted(
            "Trials are compared by the tools, branches and delegations that they chose, not by arguments. "
            "✖ marks a call that failed. "
            "The trials' inputs may differ too, so a parting does not prove what caused the result."
        ),
    )
    if not places:
        markup.info(f"All {len(task.trials):,} trials made the same choices in the same order.")
    hidden = len(places) - _PARTINGS_AT_FIRST
    everything = hidden > 0 and fields.switch(f"Show {count(hidden, 'later parting')} too", "later")
    for number, parting in enumerate(places if everything else places[:_PARTINGS_AT_FIRST]):
        _parting(number, parting)


def _parting(number: int, parting: Parting) -> None:
    shared = parting.branches[0][0].decisions[: parting.position]
    trials = count(sum(map(len, parting.branches)), "trial")
    when = f"after {count(len(shared), 'shared choice')}" if shared else "at their first choice"
    markup.section(
        f"{trials} part {when}",
        muted("… → " * (len(shared) > _NAMED), _sequence(shared[-_NAMED:])),
        basis="inferred",
    )
    for start in range(0, len(parting.branches), _ACROSS):
        row = parting.branches[start : start + _ACROSS]
        columns = st.columns(min(_ACROSS, len(parting.branches)))
        for index, (branch, column) in enumerate(zip(row, columns, strict=False), start):
            with column, st.container(border=True, height="stretch", key=f"branch-{number}-{index}"):
                _branch(f"open-{number}-{index}", branch, parting.position)


def _branch(key: str, trials: Sequence[Trial], position: int) -> None:
    chosen = next(iter(trials[0].decisions[position : position + 1]), None)
    markup.show(
        tag("p", clip(chosen.choice or "", 80) if chosen else "(no further choice)", style="dx-answer"),
        tag("p", _verdict(trials)),
        markup.facts((clip(trial.graph, 40), _rest(trial, position)) for trial in trials[:_NAMED]),
        muted(f"… and {count(len(trials) - _NAMED, 'more trial')}") if len(trials) > _NAMED else None,
    )
    if st.button("Open in the graph", key=key):
        visit.go("explore", graph=trials[0].graph, node=chosen.id if chosen else None)


def _rest(trial: Trial, position: int) -> Html:
    rest = trial.decisions[position + 1 :]
    more = f" and {len(rest) - _NAMED:,} more" if len(rest) > _NAMED else ""
    return tag(
        "span",
        None if trial.reward is None else f"reward {trial.reward:g}; ",
        muted(f"then {_sequence(rest[:_NAMED])}{more}" if rest else "nothing further"),
    )


def _sequence(choices: Sequence[Node]) -> str:
    return " → ".join(clip(node.choice or "", 40) + " ✖" * (node.outcome == "failed") for node in choices)


def _verdict(trials: Sequence[Trial]) -> Html:
    judged = [trial.succeeded for trial in trials if trial.succeeded is not None]
    if not judged:
        ended_badly = sum(trial.decisions[-1].outcome == "failed" for trial in trials if trial.decisions)
        return muted(
            f"{count(len(trials), 'trial')}; no pass or fail is recorded.",
            f" {ended_badly:,} ended on a call that failed (✖)." if ended_badly else None,
        )
    sign, style = ("✓", "dx-yes") if all(judged) else ("◐", "dx-partly") if any(judged) else ("✕", "dx-no")
    unknown = len(trials) - len(judged)
    return tag(
        "span",
        tag("span", f"{sign} {sum(judged):,} of {len(judged):,} succeeded", style=style),
        badge("recorded"),
        muted(f" No pass or fail for {unknown:,} more.") if unknown else None,
    )
