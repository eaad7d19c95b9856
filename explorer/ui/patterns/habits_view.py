"""The patterns in a case, their evidence, and charts of each agent's habits."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, light_graphs, per_case
from explorer.phrases import clip, count, listing
from explorer.traces.decisions import WORDS
from explorer.traces.patterns import Habits, Pattern, habits, synthesize_decisions
from explorer.ui import visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, markup, muted, tag, value
from explorer.ui.widgets.tables import page_of, row_chosen

_UNNAMED = "(agent not recorded)"
_AGENTS_CHARTED, _TOOLS_CHARTED = 12, 15
_EVIDENCE_LISTED = 5

_habits = per_case(habits)
_patterns = per_case(synthesize_decisions)


def show(case: Case) -> None:
    everything = visit.get("patterns") == "all"
    found = _patterns(case, case.decision_count if everything else LIMITS.patterns)
    left, right = st.columns([5, 3])
    with left:
        markup.section(
            count(len(found.patterns) + found.remaining, "pattern"),
            muted("Confidence rises with the number of agents that share a choice. It is not a probability."),
            basis="inferred",
        )
        rows = [(WORDS[p.type], p.choice, p.agents, p.confidence, len(p.evidence)) for p in found.patterns]
        frame = pd.DataFrame(rows, columns=["Type", "Choice", "Agents", "Confidence", "Decisions"])
        number = row_chosen("patterns", "pattern", frame)
        if found.remaining:
            with markup.row():
                markup.line(f"These are the best {len(found.patterns):,}; {found.remaining:,} remain.")
                st.button("List all", on_click=lambda: visit.update(patterns="all"))
        _charts(case)
    with right, st.container(border=True, key="evidence"):
        _evidence(case, found.patterns[number], number)


def _evidence(case: Case, pattern: Pattern, number: int) -> None:
    agents = value(listing(pattern.agent_names, 12) or None, "not recorded; counted as one")
    markup.show(
        tag("p", muted(WORDS[pattern.type], " "), badge("inferred")),
        tag("p", value(pattern.choice), style="dx-answer"),
        markup.facts([("Confidence", f"{pattern.confidence:.2f}"), ("Agents", agents)]),
        markup.title(f"Evidence: {count(len(pattern.evidence), 'decision')}"),
    )
    page = page_of(len(pattern.evidence), _EVIDENCE_LISTED, f"page-{number}")
    holders = dict.fromkeys(case.graphs[each.graph] for each in pattern.evidence[page])
    graphs = {graph.id: graph for graph in light_graphs(case, holders)}
    for index, each in enumerate(pattern.evidence[page]):
        node = graphs[each.graph].nodes[each.id]
        about = (node.agent, node.outcome, each.graph)
        with markup.row(wrap=False):
            markup.show(
                tag("div", clip(node.error or node.question or "", 110)),
                muted(" · ".join(clip(part, 40) for part in about if part)),
            )
            if st.button("Open", key=f"evidence-{index}", help="Open this decision in its graph"):
                visit.go("explore", graph=each.graph, node=each.id)


def _charts(case: Case) -> None:
    counts = _habits(case)
    if tools := counts.get("tool_choice"):
        markup.section("Tool preference", muted("How often each agent called each tool."), basis="inferred")
        _tool_preference(tools)
    markup.section("Failures and retries by agent", basis="inferred")
    if "failure" in counts or "retry" in counts:
        _trouble(counts)
    else:
        markup.line("No step failed, and none was retried.")


def _totals(counts: Habits) -> tuple[Counter[str | None], Counter[str]]:
    agents: Counter[str | None] = Counter()
    choices: Counter[str] = Counter()
    for (agent, choice), number in counts.items():
        agents[agent] += number
        choices[choice] += number
    return agents, choices


def _axis(names: Iterable[str | None], length: int = 32) -> dict[str, object]:
    return charts.named_rows([name or _UNNAMED for name in names], length)


def _tool_preference(counts: Habits) -> None:
    by_agent, by_tool = _totals(counts)
    tools = [tool for tool, _ in by_tool.most_common(_TOOLS_CHARTED)]
    users = (agent for agent, _ in by_agent.most_common() if any(counts[agent, tool] for tool in tools))
    agents = list(users)[:_AGENTS_CHARTED]
    calls = [[counts[agent, tool] for agent in agents] for tool in tools]
    if len(agents) == 1:
        totals = [row[0] for row in calls]
        drawn = go.Bar(x=totals, text=totals, orientation="h", marker_color=marks.BLUE, hoverinfo="skip")
        across: dict[str, object] = {"showticklabels": False, "title": charts.label(agents[0] or _UNNAMED)}
    else:
        drawn = go.Heatmap(
            z=calls,
            zmin=0,
            text=[[f"{number:,}" if number else "" for number in row] for row in calls],
            texttemplate="%{text}",
            textfont={"color": "#fff", "size": 13},
            colorscale=[(0, "rgba(136,136,136,0.12)"), (1e-9, "#5b90d6"), (1, "#1c4f96")],
            showscale=False,
            hoverinfo="skip",
            xgap=3,
            ygap=3,
        )
        across = _axis(agents, 22) | {"side": "top", "tickangle": 0 if len(agents) < 6 else -45}
        across |= {"ticklabeloverflow": "allow", "autorange": True}
    layout = {"xaxis": across, "yaxis": _axis(tools)}
    charts.show("tool-preference", drawn, layout, 30 * len(tools) + (70 if len(agents) < 6 else 140))
    _left_out(len(by_agent) - len(agents), len(by_tool) - len(tools))


def _trouble(counts: dict[str, Habits]) -> None:
    failures, retries, calls = (
        _totals(counts.get(kind, Counter()))[0] for kind in ("failure", "retry", "tool_choice")
    )
    ranked = [agent for agent, _ in (failures + retries).most_common()]
    agents = ranked[:_AGENTS_CHARTED]
    series = [("Failures", "failure", failures), ("Retries", "retry", retries)]
    bars = [
        charts.bar(
            place,
            (marks.RED, marks.ORANGE),
            name=name,
            x=[totals[agent] for agent in agents],
            text=[count(totals[agent], noun, name.lower()) for agent in agents],
            hovertext=[f"in {count(calls[agent], 'tool call')}" for agent in agents],
            hoverinfo="text",
        )
        for place, (name, noun, totals) in enumerate(series)
    ]
    layout = {
        "showlegend": False,
        "xaxis": {"visible": False, "range": [0, max((failures | retries).values()) * 1.25]},
        "yaxis": _axis(agents),
    }
    charts.show("failures-and-retries", bars, layout, 20 + 56 * len(agents))
    _left_out(len(ranked) - len(agents), 0)


def _left_out(agents: int, tools: int) -> None:
    if parts := [count(number, noun) for number, noun in ((agents, "agent"), (tools, "tool")) if number]:
        markup.line(f"The chart leaves out the least frequent: {' and '.join(parts)}. The table counts all.")
