"""Everything that is recorded about one node."""

import json
from collections.abc import Container, Sequence

import streamlit as st

from explorer.analysis.ancestry import Explanation, as_later, explain, gap_in_impact
from explorer.event_logs.queries import as_context
from explorer.inputs import printable
from explorer.limits import LIMITS
from explorer.model import EVIDENCE, Basis, Case, Graph, Node, Ref, ValueRead, arguments_of, values_read
from explorer.phrases import as_text, clip, listing, place, short_digest, text_or_none
from explorer.times import describe_time, format_time
from explorer.ui import secrecy, visit
from . import controls, links, markup
from .markup import Html, badge, muted, tag, value

_LISTED = 50
_EDGES_A_PAGE = 10
_SOURCES = {"decision": "decision", "input": "input", "missing": "not in the file"}


def ancestry(case: Case, graph: Graph, node: Node) -> None:
    """The values come first, since the graph beside them already shows why and impact."""
    explanation = explain(case, node.id, graph.id)
    markup.show(
        tag("div", markup.title("Rationale"), value(node.rationale)) if node.rationale else None,
        markup.title("Where: the values it read"),
        _values(graph, explanation.values),
        markup.title("Why: what it rested on"),
        _nodes(graph, explanation.why, "Nothing: it has no recorded causes.", explanation.not_known_then),
        _links(graph, node),
        markup.title("Impact: what rests on it"),
        _impact(graph, explanation),
        markup.title("How it was decided") if node.is_decision else None,
        _facts(node),
    )
    _edges(case, graph, node)


def _impact(graph: Graph, explanation: Explanation) -> Html:
    parts = []
    if explanation.impact or not explanation.relied_on_by:
        parts.append(_nodes(graph, explanation.impact, "No record in these files names it as a cause."))
    if explanation.relied_on_by:
        parts.append(tag("p", muted("Not named as evidence, but read or linked by:")))
        parts.append(_nodes(graph, explanation.relied_on_by, ""))
    if gap := gap_in_impact(explanation):
        parts.append(tag("p", muted(gap)))
    return tag("div", *parts)


def _edges(case: Case, graph: Graph, node: Node) -> None:
    """A page at a time, so that a busy node stays usable."""
    touching = as_context(case, graph).touching[node.id]
    if not (total := len(touching)):
        return
    key = f"edges-from-{short_digest((visit.get('case'), graph.id, node.id))}"
    start = st.session_state.get(key, 0)
    end = min(start + _EDGES_A_PAGE, total)
    with st.expander(f"Edges ({total:,})"), st.container(gap=None, key="edges"):
        for number, record in enumerate(touching[start:end]):
            edge = graph.edges[record.log_seq - 1]
            other = graph.nodes[edge.target if edge.source == node.id else edge.source]
            name, kind = tag("b", clip(other.label or other.id, 80)), muted(clip(edge.label or edge.type, 40))
            with markup.row(wrap=False):
                markup.show(*((kind, " → ", name) if edge.source == node.id else (name, " → ", kind)))
                controls.selects(Ref(graph.id, other.id), "Select", f"edge-{number}", type="tertiary")
        if total > _EDGES_A_PAGE:
            with markup.row():
                markup.line(f"{start + 1:,} to {end:,} of {total:,}")
                turn = st.session_state.update
                st.button("Earlier", disabled=not start, on_click=turn, args=({key: start - _EDGES_A_PAGE},))
                st.button("Later", disabled=end == total, on_click=turn, args=({key: end},))


def two_records(
    a: Case, in_a: Ref | None, b: Case, in_b: Ref | None, titles: tuple[str, str] = ("A", "B")
) -> None:
    """Both sides of a pair, fact by fact, and both raw records."""
    sides = {
        name: (case.graphs[ref.graph], case.node(ref))
        for name, case, ref in (("A", a, in_a), ("B", b, in_b))
        if ref
    }
    facts: dict[str, dict[str, object]] = {name: {"Answer": "(not in this recording)"} for name in "AB"}
    for name, (graph, node) in sides.items():
        call = node.call
        facts[name] = {
            "Node": f"{node.id} in {graph.id}",
            "Question": node.question,
            "Answer": node.choice,
            **{f"Read: {clip(field, 60)}": read for field, read in values_read(graph, node).items()},
            **{clip(path, 60): given for path, given in (arguments_of(graph, node) or {}).items()},
            "Agent": node.agent,
            "Provider": call.provider,
            "Seed": call.seed,
            "Fingerprint": call.fingerprint,
            "Rationale": node.rationale,
            "Time": node.timestamp and format_time(node.timestamp),
        }
    rows = [(name, facts["A"].get(name), facts["B"].get(name)) for name in facts["A"] | facts["B"]]
    heads = (
        tag("span", f"{title} ", badge(sides[name][1].basis) if name in sides else None)
        for name, title in zip("AB", titles, strict=True)
    )
    markup.show(markup.beside(next(heads), next(heads), (row for row in rows if row[1:] != (None, None))))
    for name, (_, node) in sides.items():
        raw_record(node, f"Raw record {name}")


def times(node: Node) -> Html:
    given = {"Started": node.answered_at and node.timestamp, "Decided": node.known_from}
    given |= {"Valid from": node.valid_from, "Valid until": node.valid_until}
    return markup.facts((name, describe_time(moment)) for name, moment in given.items() if moment)


def headline(graph: Graph, node: Node, pending: str | None = None) -> Html:
    """`pending` stands in place of an answer that was not known at the time shown."""
    named = f"{clip(node.id, 200)} in {clip(graph.id, 200)} "
    if not graph.ids_are_readable and node.is_decision:
        named = f"{node.label} in run {clip(graph.id, 32)} "
    where = tag("p", muted(named), badge(node.basis))
    if not node.is_decision:
        is_unrecorded = node.outside and graph.shows_cause
        remark = "It is named by a record, but not recorded itself." if is_unrecorded else None
        name = tag("p", value(node.label or node.id), style="dx-answer")
        return tag("div", where, name, tag("p", node.type), remark)
    question = tag("p", value(node.question))
    if pending:
        return tag("div", where, question, tag("p", muted(pending), style="dx-answer"))
    is_short = len(node.choice or "") <= 80
    answer = tag("p", value(node.choice, "no answer was recorded"), style="dx-answer" if is_short else "")
    return tag("div", where, question, answer, _alternatives(node))


def _alternatives(node: Node) -> Html:
    if node.alternatives is None:
        return muted("Alternatives were not recorded.")
    if any(alternative.reason for alternative in node.alternatives):
        return markup.grid(
            ("Not chosen", "Because"), ((value(a.option), value(a.reason)) for a in node.alternatives)
        )
    return muted(
        "Not chosen: ", value(listing((a.option for a in node.alternatives), _LISTED) or "no alternatives")
    )


def ways_onward(node: Node) -> None:
    with markup.buttons():
        if node.known_from and st.button("What was known then?"):
            visit.go("timeline", at=format_time(node.known_from))
        if st.button("Similar cases"):
            visit.go("precedents", view="node")
        if st.button("Same again?"):
            visit.go("drift")


def _nodes(graph: Graph, ids: Sequence[str] | None, none: str, later: Container[str] = ()) -> Html:
    if not ids:
        return muted("Not recorded." if ids is None else none)
    nodes = (graph.nodes[node_id] for node_id in ids[:_LISTED])
    rows = [
        tag(
            "li",
            links.to(Ref(graph.id, n.id), clip(n.label or n.id, 80)),
            muted(" → "),
            clip(as_later(n) if n.id in later else n.choice or n.type or "", 140),
            title=clip(n.question or n.id, 300),
        )
        for n in nodes
    ]
    return tag("div", tag("ol", *rows, style="dx-steps"), _rest(ids))


def _rest(items: Sequence[object]) -> Html | None:
    more = len(items) - _LISTED
    return muted(f"… and {more:,} more. The explain command lists all.") if more > 0 else None


def _links(graph: Graph, node: Node) -> Html | None:
    named: dict[Basis, list[Html]] = {}
    for edge in graph.incoming[node.id]:
        cause = graph.nodes[edge.source]
        if edge.basis == "supplied" or (graph.edges_explain and (edge.type != EVIDENCE or cause.outside)):
            kind = cause.type if cause.outside and edge.basis == "recorded" else edge.type
            link = links.to(Ref(graph.id, cause.id), clip(cause.label or cause.id, 60))
            named.setdefault(edge.basis, []).append(tag("span", link, f" ({kind})"))
    rows = (
        tag("p", muted("Direct links: ", links.listed(each, 12)), badge(basis))
        for basis, each in named.items()
    )
    return tag("div", *rows) if named else None


def _values(graph: Graph, values: Sequence[ValueRead] | None) -> Html:
    if not values:
        none = "It read nothing." if graph.where_is_complete else "No reading is recorded."
        return muted("Not recorded." if values is None else none)
    rows = [
        (
            links.to(Ref(graph.id, read.field), clip(read.field, 80))
            if read.source == "decision"
            else clip(read.field, 80),
            value(None if read.source == "missing" else as_text(read.value)),
            muted(_SOURCES[read.source]),
        )
        for read in values[:_LISTED]
    ]
    return tag("div", markup.grid(("Field", "Value", "From"), rows), _rest(values))


def _facts(node: Node) -> Html:
    always: dict[str, object] = {
        "Time": node.timestamp and describe_time(node.timestamp),
        "Agent": node.agent,
    }
    method, extra = node.particulars()
    always |= method
    if not node.rationale:
        always["Rationale"] = None
    given = {
        "Outcome": node.outcome,
        "Error": node.error,
        "Confidence": node.confidence,
        "Valid from": node.valid_from and describe_time(node.valid_from),
        "Valid until": node.valid_until and describe_time(node.valid_until),
        "Tags": ", ".join(node.tags) or None,
        "Fingerprint": node.call.fingerprint,
    }
    rows = list(always.items()) if node.is_decision else []
    rows += [(name, fact) for name, fact in given.items() if fact is not None]
    rows += list(extra.items())[:_LISTED]
    return markup.facts((clip(name, 80), value(text_or_none(fact))) for name, fact in rows)


def raw_record(node: Node, title: str = "Raw record") -> None:
    markup.line("Source: ", place(node.file, node.line))
    if node.raw is None:
        return
    with st.expander(title):
        text = (
            node.raw if "\n" in node.raw else json.dumps(json.loads(node.raw), indent=2, ensure_ascii=False)
        )
        st.code(
            printable(secrecy.shown(text)[: LIMITS.characters_unfolded]), language="json", wrap_lines=True
        )
        if len(text) > LIMITS.characters_unfolded:
            markup.line(f"{len(text) - LIMITS.characters_unfolded:,} more characters are in the download.")
        st.download_button("Download it as written", node.raw, "record.json", key=title, on_click="ignore")
