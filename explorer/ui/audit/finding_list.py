"""A filterable list of findings whose rows open their node."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from explorer.model import Finding, Ref
from explorer.phrases import clip, count, place
from explorer.rules.audit import title_of_kind
from explorer.search.terms import Searchable
from explorer.ui.widgets import fields, links, markup, muted, tag, value
from explorer.ui.widgets.tables import kept_for_tab, table_about

_ON_A_NODE, _IN_SIGHT = 8, 4


def _title(finding: Finding) -> str:
    title = title_of_kind(finding.kind)
    return f"✖ {title}" if finding.breaks else title


class _Rows:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.refs = [finding.ref for finding in findings]
        rows = [(_title(f), f.node or f.subject, f.graph, f.message, place(f.file, f.line)) for f in findings]
        self.frame = pd.DataFrame(rows, columns=["Finding", "Node", "Graph", "What was found", "Place"])
        if findings[0].status:
            self.frame.insert(0, "Status", [finding.status for finding in findings])
            self.frame["Owner"] = [finding.owner or None for finding in findings]
            self.frame["Note"] = [finding.note or None for finding in findings]
        self.frame["Node"] = self.frame["Node"].map(lambda name: clip(name, 26))
        self.texts = Searchable("\n".join(filter(None, row)) for row in rows)
        names = [finding.kind + "-break" * finding.breaks for finding in findings]
        self.kinds, self.titles = Counter(names), dict(zip(names, (row[0] for row in rows), strict=True))


def _filtered(key: str, rows: _Rows) -> pd.DataFrame:
    with markup.row(wrap=False):
        labels = {kind: f"{title} ({rows.kinds[kind]:,})" for kind, title in rows.titles.items()}
        look: dict[str, Any] = {"placeholder": "All kinds", "label_visibility": "collapsed"}
        kinds = []
        if len(labels) > 1:
            kinds = fields.several("Kinds of finding", f"{key}-kinds", labels, [f"{key}-page"], **look)
        query = fields.search("Find a finding", f"{key}-find", "Any words", [f"{key}-page"])
        found = rows.frame[rows.texts.matching(query)]
        found = found[found["Finding"].isin([rows.titles[kind] for kind in kinds])] if kinds else found
        markup.line(f"{len(found):,} of {count(len(rows.refs), 'finding')}. Click one.")
    return found


def show(key: str, findings: Sequence[Finding], selected: Ref | None) -> Finding | None:
    """Gives the one that is picked."""
    rows = kept_for_tab(f"{key}-rows", _Rows, findings)
    found = _filtered(key, rows) if len(findings) > (_IN_SIGHT if findings[0].status else 1) else rows.frame
    shown = found.dropna(axis="columns", how="all") if len(found) else found
    if findings[0].status:
        shown = shown.drop(columns="Finding")
    picked = table_about(key, shown, rows.refs, selected, _IN_SIGHT)
    with st.container():
        if picked is not None and selected is None and not findings[picked].status:
            describe([findings[picked]])
    on_node = [finding for finding in findings if finding.ref == selected] if selected else []
    return findings[picked] if picked is not None else on_node[0] if len(on_node) == 1 else None


def describe(findings: Sequence[Finding]) -> None:
    for finding in findings[:_ON_A_NODE]:
        markup.notice(
            "error" if finding.breaks else "warning",
            tag("b", f"{title_of_kind(finding.kind)}. "),
            value(finding.message),
            markup.badge("judged") if finding.judge else None,
            " ",
            links.to_evidence(finding)
            if finding.graph and not finding.node
            else muted(place(finding.file, finding.line)),
            tag("div", "Note: ", value(finding.note)) if finding.note else None,
        )
    if len(findings) > _ON_A_NODE:
        markup.line(f"{count(len(findings) - _ON_A_NODE, 'more finding')} in the list.")
