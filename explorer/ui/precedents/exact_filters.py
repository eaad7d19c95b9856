"""The Precedents page's filters by policy and entity. They stand in the URL, and narrow any search."""

from collections.abc import Iterable

import pandas as pd

from explorer.event_logs.precedents import Criteria, criteria_offered, matching, out_of_reach
from explorer.limits import LIMITS
from explorer.model import Case, Ref, per_case
from explorer.phrases import count
from explorer.search.corpus import Filters, corpus_of
from explorer.ui import visit
from explorer.ui.explore import view_of
from explorer.ui.widgets import fields, markup, muted
from explorer.ui.widgets.tables import row_opened


def choose(case: Case) -> list[Ref] | None:
    """The decisions that pass, the last to finish first. None if nothing is asked of them."""
    offered = criteria_offered(case)
    involved = _involved(case)
    if not offered and not involved:
        return None
    criteria = Criteria()
    with markup.row("bottom"):
        if offered:
            policies, entities = offered
            criteria = Criteria(
                *_pair(("Policy", "policy"), ("Policy version", "version"), policies),
                *_pair(("Entity type", "entity-type"), ("Primary entity", "entity"), entities),
            )
        entity = _select("Involves", "involves", involved) if involved else None
    passing = None if criteria == Criteria() else _finished(case, criteria)
    if entity is None:
        return passing
    # A decision is an event log's or has `involves` edges, never both.
    return involved.get(entity, []) if passing is None else []


def _finished(case: Case, criteria: Criteria) -> list[Ref]:
    if refused := out_of_reach(case):
        markup.warning(
            f"Exact matching may miss {count(refused, 'decision')} with events that DecisionGraph would "
            "refuse. A search without the policy and entity filters covers them all."
        )
    return [Ref(graph.id, f"trace:{hit.trace_id}") for graph, hit in matching(case, criteria)]


@per_case
def _involved(case: Case) -> dict[str, list[Ref]]:
    """The decisions with an edge to each entity, where an edge speaks for its decision."""
    decisions: dict[str, dict[Ref, None]] = {}
    for graph in case.graphs.values():
        for edge in graph.edges if graph.edges_explain and not graph.run else ():
            entity = graph.nodes[edge.target]
            if entity.type == "entity" and graph.nodes[edge.source].is_decision:
                decisions.setdefault(entity.label or entity.id, {})[Ref(graph.id, edge.source)] = None
    return {entity: list(refs) for entity, refs in decisions.items()}


def _pair(
    broad: tuple[str, str], narrow: tuple[str, str], values: set[tuple[str | None, str | None]]
) -> tuple[str | None, str | None]:
    """Two boxes, of which the second means something only with the first."""
    first = _select(*broad, (a for a, _ in values), narrow[1])
    if first is None:
        visit.update(**{narrow[1]: None})
    return first, _select(*narrow, (b for a, b in values if a == first and first))


def _select(label: str, name: str, values: Iterable[str | None], *clears: str) -> str | None:
    options = sorted(set(filter(None, values)))
    offered = options[: LIMITS.rows_shown]
    return fields.choice(
        label,
        name,
        offered,
        None,
        clears,
        width=220,
        placeholder="Any" if offered == options else "Any, or type one",
        disabled=not options and not visit.get(name),
        accept_new_options=offered != options or bool(visit.get(name)),
    )


def matches(case: Case, passing: list[Ref] | None, filters: Filters) -> None:
    """Without a query, the filters alone give the list."""
    if passing is None:
        if not criteria_offered(case):
            return
        passing = _finished(case, Criteria())
    corpus = corpus_of(case)
    admitted = corpus.admitted(filters)
    refs = [ref for ref in passing if ref in corpus.rows and admitted[corpus.rows[ref]]]
    nodes = [case.node(ref) for ref in refs]
    markup.section(
        f"{count(len(refs), 'decision')} {'matches' if len(refs) == 1 else 'match'} exactly",
        muted("Click a row to open it." if refs else "Try fewer filters."),
        basis="recorded",
    )
    if not refs:
        return
    rulings = [view_of(case, case.graphs[ref.graph]).sequel(ref.node) for ref in refs]
    rows = [
        (n.question, n.choice, ruled, n.agent, n.known_from, n.id.removeprefix(f"{n.type}:"), ref.graph)
        for ref, n, ruled in zip(refs, nodes, rulings, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["Question", "Answer", "Rulings", "Agent", "Decided", "Id", "Graph"])
    if (row := row_opened("exact", frame.dropna(axis="columns", how="all"), 12)) is not None:
        visit.go("explore", graph=refs[row].graph, node=refs[row].node)
