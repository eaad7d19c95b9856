"""What deserves a look first: the gravest findings, each one click from its evidence."""

import streamlit as st

from explorer.model import Finding
from explorer.phrases import clip, count
from explorer.review.register import SETTLED, Group, grouped
from explorer.ui.audit.register_view import name_of
from explorer.ui.widgets import Html, links, markup, muted, tag
from explorer.ui.widgets.assessment import Assessment

_ROWS = 5
_SIGNS = {"high": ("✕", "dx-grave"), "medium": ("!", "dx-partly"), "low": ("○", "dx-no")}


def show(assessment: Assessment) -> None:
    if not assessment.is_due:
        markup.section("What deserves a look", muted("A case of this size is checked when you ask for it."))
        st.button("Check it now", on_click=assessment.make_due)
        return
    verification = assessment.verification
    waiting = [finding for finding in assessment.register if finding.status not in SETTLED]
    markup.section("What deserves a look", basis="inferred" if waiting else ())
    if verification.verdict == "broken":
        to_breaks = links.to_page("audit", "See what was altered", view="integrity")
        markup.error(tag("b", f"{verification.wording[0]}. "), " ".join(verification.tally), " ", to_breaks)
    if not waiting:
        settled = len(assessment.register)
        said = f"All {count(settled, 'finding')} are settled." if settled else "No check found anything."
        markup.line(
            said, " That covers only ", links.to_page("audit", "what could be checked", view="checks"), "."
        )
        return
    groups = grouped(waiting)
    each_of = max(_ROWS // len(groups), 1)
    listed = [(group, finding) for group in groups[:_ROWS] for finding in group.findings[:each_of]]
    rows = (_row(group, finding, each_of) for group, finding in listed)
    markup.show(tag("ul", *rows, style="dx-lead"))
    if more := len(waiting) - len(listed):
        markup.line(links.to_page("audit", f"And {count(more, 'more finding')}", view="checks"))


def _row(group: Group, finding: Finding, each_of: int) -> Html:
    sign, style = _SIGNS[group.severity]
    there = {"view": "checks", "group": name_of(group)}
    evidence = (
        links.to_evidence(finding, group.title)
        if finding.graph
        else links.to_page("audit", group.title, **there)
    )
    is_last = finding is group.findings[:each_of][-1]
    more = len(group.findings) - each_of
    alike = links.to_page("audit", f"{more:,} more like it", **there) if is_last and more > 0 else None
    about = f"{finding.node}: " if finding.node and not finding.step and len(finding.node) < 30 else ""
    return tag(
        "li",
        tag("span", f"{sign} {group.severity}", style=style),
        tag("span", tag("b", evidence), " ", about, clip(finding.message, 220), " ", alike),
    )
