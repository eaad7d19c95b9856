"""What has been received since a page was drawn. It stands in a place of its own, and nothing else moves."""

from contextlib import suppress

import streamlit as st

from explorer.errors import InputError
from explorer.model import Case, Finding, Graph, gravity, per_case
from explorer.phrases import clip, count, listing
from explorer.rules.own_rules import Rules
from explorer.server.open_case import OpenCase
from explorer.server.served import Served
from explorer.uses.audit import audit
from . import secrecy, visit
from .widgets import markup, tag
from .widgets.assessment import Assessment

_SECONDS_BETWEEN_LOOKS = 3


def _size(graph: Graph) -> object:
    return graph.decision_count, graph.run and graph.run.is_under_way, graph.run and graph.run.title


@per_case
def _since(latest: Case, shown: Case, rules: str | None) -> tuple[list[Graph], int, list[Finding]]:
    """The new runs, how many went on, and the new findings, the gravest first."""
    new = [graph for name, graph in latest.graphs.items() if name not in shown.graphs]
    grown = [
        name
        for name, was in shown.graphs.items()
        if name in latest.graphs and _size(was) != _size(latest.graphs[name])
    ]
    own = Rules(rules) if rules else None
    known = {finding.id for finding in audit(shown.only(shown.graphs[name] for name in grown), own).findings}
    found = audit(latest.only([*new, *(latest.graphs[name] for name in grown)]), own).findings
    fresh = [finding for finding in found if finding.graph and finding.id not in known]
    return new, len(grown), sorted(fresh, key=lambda finding: -gravity(finding.severity))


def show(served: Served, opened: OpenCase) -> None:
    with st.container(key="arrivals", height=56, border=False, vertical_alignment="center"):
        _watch(served, opened, Assessment(opened).rules if opened.case.graphs else None)


@st.fragment(run_every=_SECONDS_BETWEEN_LOOKS)
def _watch(served: Served, opened: OpenCase, rules: str | None) -> None:
    with suppress(InputError):
        served.follow()
    latest = served.latest
    if latest.id == opened.id:
        return markup.line("Receiving. New runs and findings will show here.")
    secrecy.cover(opened.id, latest.case)
    new, grown, findings = _since(latest.case, opened.case, rules)
    with markup.row(wrap=False):
        is_taken = st.button("Take them in", type="primary")
        markup.show(
            tag(
                "b",
                f"{count(len(new), 'new run')}, {grown:,} gone on, {count(len(findings), 'new finding')}. ",
            ),
            listing((clip(graph.run.title if graph.run else graph.id, 90) for graph in reversed(new)), 2),
            tag("div", findings[0].message) if findings else None,
            style="dx-lines",
        )
    if is_taken or not opened.case.graphs:
        visit.update(case=latest.id)
        st.rerun()
    return None
