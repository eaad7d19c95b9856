"""The Precedents page's filters by policy and entity. They stand in the URL, and narrow any search."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from explorer.analysis import story
from explorer.analysis.exact_precedents import Criteria, matching
from explorer.analysis.projection import projection_of
from explorer.limits import LIMITS
from explorer.model import Case, Ref
from explorer.phrases import clip, count
from explorer.search.corpus import Filters, corpus_of
from explorer.ui import markup, visit
from explorer.ui.remembering import per_case
from explorer.ui.tables import table


def choose(case: Case) -> list[Ref] | None:
    """The decisions that pass, the last to finish first. None if nothing is asked of them."""
    projections = [projection_of(graph.log) for graph in case.graphs.values() if graph.log]
    involved = _involved(case)
    if not projections and not involved:
        return None
    criteria = Criteria()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if projections:
            policies = {(r.policy_id, r.policy_version) for p in projections for r in p.index}
            traces = [t for p in projections for t in p.summaries.values() if t.finished_at is not None]
            entities = {(trace.primary_entity_type, trace.primary_entity_id) for trace in traces}
            criteria = Criteria(
                *_pair(("Policy", "policy"), ("Policy version", "version"), policies),
                *_pair(("Entity type", "entity-type"), ("Primary entity", "entity"), entities),
            )
        entity = _select("Involves", "involves", involved) if involved else None
    passing = None if criteria == Criteria() else _finished(case, criteria)
    if entity is None:
        return passing
    # A decision is a trace or has `involves` edges, never both.
    return involved.get(entity, []) if passing is None else []


def _finished(case: Case, criteria: Criteria) -> list[Ref]:
    refused = {(log, e.trace_id) for log in case.logs for e in log.events if e.standing == "unaccepted"}
    if refused:
        markup.notice(
            "warning",
            f"Exact matching may miss {count(len(refused), 'trace')} with events that DecisionGraph would "
            "refuse. A search without the policy and entity filters covers all traces.",
        )
    return [Ref(graph.id, f"trace:{hit.trace_id}") for graph, hit in matching(case, criteria)]


@per_case
def _involved(case: Case) -> dict[str, list[Ref]]:
    """Outside event logs, the decisions with an edge to each entity."""
    decisions: dict[str, dict[Ref, None]] = {}
    for graph in case.graphs.values():
        for edge in () if graph.log else graph.edges:
            entity = graph.nodes[edge.target]
            if entity.type == "entity" and graph.nodes[edge.source].is_decision:
                decisions.setdefault(entity.label or entity.id, {})[Ref(graph.id, edge.source)] = None
    return {entity: list(refs) for entity, refs in decisions.items()}


def _pair(
    broad: tuple[str, str], narrow: tuple[str, str], values: set[tuple[str | None, str | None]]
) -> tuple[str | None, str | None]:
    """Two boxes, of which the second means something only with the first."""
    first = _select(*broad, (a for a, _ in values), clears=narrow[1])
    if first is None:
        visit.update(**{narrow[1]: None})
    return first, _select(*narrow, (b for a, b in values if a == first and first))


def _select(label: str, name: str, values: Iterable[str | None], clears: str | None = None) -> str | None:
    options = sorted(set(filter(None, values)))
    offered = options[: LIMITS.rows_shown]
    st.session_state[name] = current = visit.get(name) or None

    def picked() -> None:
        visit.update(**{name: st.session_state[name]}, **({clears: None} if clears else {}))

    st.selectbox(
        label,
        offered if current is None or current in offered else [current, *offered],
        index=None,
        key=name,
        width=220,
        placeholder="Any" if offered == options else "Any, or type one",
        disabled=not options and current is None,
        accept_new_options=offered != options,
        format_func=lambda option: clip(option, 100),
        on_change=picked,
    )
    return current


def listing(case: Case, passing: list[Ref] | None, filters: Filters) -> None:
    """Without a query, the filters alone give the list."""
    if passing is None:
        if not any(graph.log for graph in case.graphs.values()):
            return
        passing = _finished(case, Criteria())
    corpus = corpus_of(case)
    admitted = corpus.admitted(filters)
    refs = [ref for ref in passing if ref in corpus.rows and admitted[corpus.rows[ref]]]
    nodes = [case.node(ref) for ref in refs]
    noun = (
        "finished trace" if all(case.graphs[ref.graph].log for ref in passing) and case.logs else "decision"
    )
    markup.show(
        markup.title(
            f"{count(len(refs), noun)} {'matches' if len(refs) == 1 else 'match'} exactly", "recorded"
        ),
        markup.muted("Click a row to open it." if refs else "Try fewer filters."),
    )
    if not refs:
        return
    rows = [
        (
            n.question,
            n.choice,
            story.rulings(case.graphs[ref.graph], n),
            n.agent,
            n.known_from,
            n.alias or n.id,
            ref.graph,
        )
        for ref, n in zip(refs, nodes, strict=True)
    ]
    frame = pd.DataFrame(
        rows, columns=["Question", "Answer", "Rulings", "Agent", "Decided", "Id", "Graph"]
    ).dropna(axis="columns", how="all")
    table("exact", frame, lambda row: st.session_state.update({"exact-open": refs[row]}), rows=12)
    # A callback cannot change the page.
    if opened := st.session_state.pop("exact-open", None):
        visit.go("explore", graph=opened.graph, node=opened.node)
