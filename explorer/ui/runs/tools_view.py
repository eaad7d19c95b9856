"""Which tools only look something up and which act, for the reviewer to correct once for a log."""

from collections import Counter
from functools import partial

import streamlit as st

from explorer.model import Case, each_graph, per_case
from explorer.phrases import clip, count, short_digest
from explorer.traces.graph import TraceGraph, traces_among
from explorer.ui.widgets import badge, fields, markup, muted, tag
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import page_of

_WORDS = {True: "action", False: "look-up", None: "not known"}
_A_PAGE = 30


def _kinds_of_calls(case: Case, graph: TraceGraph) -> list[tuple[str, bool | None]]:
    return [(call.step.name, graph.is_action(call, {})) for call in graph.calls.values()]


@per_case
def _as_inferred(case: Case) -> list[tuple[str, Counter[bool | None]]]:
    tools: dict[str, Counter[bool | None]] = {}
    for _, calls in each_graph(case, traces_among(case.graphs.values()), _kinds_of_calls):
        for tool, kind in calls:
            tools.setdefault(tool, Counter())[kind] += 1
    return sorted(tools.items(), key=lambda pair: (None not in pair[1], -pair[1].total()))


def show(assessment: Assessment) -> None:
    corrected, tools = assessment.actions, _as_inferred(assessment.case)

    def correct(tool: str, word: str | None) -> None:
        others = {name: acts for name, acts in assessment.actions.items() if name != tool}
        assessment.keep_rules(actions=others | ({tool: word == "Action"} if word else {}))

    markup.line(
        "Checks of claims and of steering go by this, and so do the reasons for failure. "
        "Your corrections are kept with this log's rules."
    )
    for tool, kinds in tools[page_of(len(tools), _A_PAGE, "tools-page", "tool")]:
        with markup.row(wrap=False):
            said = ", ".join(
                f"{_WORDS[kind]} ({count(number, 'call')})" for kind, number in kinds.most_common()
            )
            markup.show(
                tag("b", clip(tool, 80)),
                " ",
                muted(said),
                badge("supplied" if tool in corrected else "inferred"),
            )
            chosen = {True: "Action", False: "Look-up", None: None}[corrected.get(tool)]
            shown = fields.showing(f"tool-{short_digest(tool)}", chosen, partial(correct, tool))
            label = f"What {markup.plain(tool)} does"
            st.segmented_control(label, ["Look-up", "Action"], label_visibility="collapsed", **shown)
