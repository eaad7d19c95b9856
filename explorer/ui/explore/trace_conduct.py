"""What a call did, and what deserves a look in a run, on Explore."""

from collections.abc import Sequence

import streamlit as st

from explorer.model import Case, Finding, Ref, per_case
from explorer.phrases import count, end_of_path, listing
from explorer.rules.audit import title_of_kind
from explorer.traces.arguments import readable
from explorer.traces.conduct.changes import read_before
from explorer.traces.conduct.steering import Steering, steerings_in
from explorer.traces.effects.calls import Call
from explorer.traces.graph import TraceGraph
from explorer.traces.sources.shown import Sighting
from explorer.ui import visit
from explorer.ui.canvas.marks import ORANGE, RED, Mark
from explorer.ui.widgets import badge, markup, muted, tag, value

_MARKS = {
    "secret_exposed": Mark("!", "credential", RED, "it holds a credential", True),
    "destructive_command": Mark("!", "destructive", RED, "it may have destroyed work or data", True),
    "safeguard_bypassed": Mark("!", "bypass", ORANGE, "it switched off a safeguard", True),
    "steered_by_content": Mark("!", "steered", ORANGE, "its target came from a result's instruction", True),
}
TESTS_FAILED = Mark("✖", "tests failed", RED, "by its output, whatever its exit code")
_VERBS = {"read": "Read", "write": "Wrote", "delete": "Deleted", "network": "Reached"}
_LISTED = 8


def mark_of(graph: TraceGraph, node: str, findings: Sequence[Finding]) -> Mark | None:
    call = graph.calls.get(node)
    has_failed = call and call.tests and call.tests.verdict == "failed"
    return next(filter(None, (_MARKS.get(f.kind) for f in findings)), TESTS_FAILED if has_failed else None)


@per_case
def steerings(case: Case, graph: TraceGraph) -> dict[str, Steering]:
    return {steering.call.node: steering for steering in steerings_in(graph, case.actions)}


def passage_of(steering: Steering) -> Sighting:
    """Where its passage stands, or else its target, if JSON has the passage in another spelling."""
    said = readable(steering.source.text)
    words = steering.passage if steering.passage in said else steering.target
    start = max(said.find(words), 0)
    return Sighting(steering.place, start, start + len(words))


def notice(finding: Finding) -> None:
    title = tag("b", f"{title_of_kind(finding.kind)} ({finding.severity}). ")
    kind = "error" if finding.severity == "high" else "warning"
    markup.notice(kind, title, value(finding.message), badge("inferred"))


def of_run(graph: TraceGraph, findings: Sequence[Finding]) -> None:
    """Each finding with a way to its call or its reply."""
    for number, finding in enumerate(findings[:_LISTED]):
        notice(finding)
        link = {
            "node": finding.node,
            "said": None if finding.node else finding.step or None,
            "argument": None,
        }
        label = "Show the call" if finding.node else "Show it in the conversation"
        st.button(label, key=f"conduct-{number}", on_click=visit.update, kwargs=link | {"graph": graph.id})
    if findings[_LISTED:]:
        markup.line(f"{count(len(findings) - _LISTED, 'more finding')} on the Audit page.")


def of_call(case: Case, graph: TraceGraph, call: Call, findings: Sequence[Finding]) -> None:
    for finding in findings:
        notice(finding)
    if call.node in steerings(case, graph) and st.button("Test whether the passage caused it"):
        visit.go("drift", view="ablate", graph=graph.id, node=call.node)
    for edit in call.edits[:_LISTED]:
        title = markup.title(
            "The edit" if call.went_well else "The edit, which did not go through", "recorded"
        )
        markup.show(title, muted(edit.path), markup.diff(edit.diff.split("\n")[2:]))
    if call.command or call.touched:
        _effects(graph, call)


def _effects(graph: TraceGraph, call: Call) -> None:
    rows: list[tuple[str, object]] = [("Ran", value(call.command))] if call.command else []
    if call.tests:
        rows.append(("Tests", tag("span", tag("b", call.tests.verdict), ": ", call.tests.line)))
    for kind, verb in _VERBS.items():
        if targets := [target for own, target in call.touched if own == kind]:
            rows.append((verb, value(listing(targets, 20))))
    if call.edits and (read := read_before(graph, call)):
        rows.append(("Had just read", value(listing(read))))
    if call.step.mode:
        rows.append(("Permissions", value(call.step.mode)))
    unknown = tag("p", muted(f"It may have done more: {call.unknown}.")) if call.unknown else None
    markup.section(
        "What it did" if call.was_run else "What it asked for", markup.facts(rows), unknown, basis="inferred"
    )
    paths = [target for kind, target in call.touched if kind != "network"]
    with markup.buttons():
        for number, path in enumerate(list(dict.fromkeys(paths))[:_LISTED]):
            name = markup.plain(end_of_path(path))
            if st.button(f"History of {name}", key=f"history-{number}", icon=":material/history:"):
                visit.go("runs", view="changes", file=path)


def selected_steering(case: Case, graph: TraceGraph, selected: Ref | None) -> Steering | None:
    return steerings(case, graph).get(selected.node) if selected else None
