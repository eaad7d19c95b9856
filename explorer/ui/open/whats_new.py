"""What a new version of a log has added, changed and removed."""

import pandas as pd
import streamlit as st

from explorer.model import Ref
from explorer.phrases import count
from explorer.review.overlay import ref_of, standing
from explorer.ui import visit
from explorer.ui.widgets import alterations, fields, markup, muted
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table_about


def ask_if_in_doubt(assessment: Assessment) -> None:
    source = assessment.source
    for version, entries in source.doubts()[:1]:
        markup.warning(
            f"Do these files continue {version}? They share too little with it to tell. Its "
            f"{count(entries, 'review entry is', 'review entries are')} left out until you answer."
        )
        with markup.buttons():
            for label, answer in (("Yes, it is the same log", True), ("No, it is another log", False)):
                st.button(
                    label, on_click=source.versions.settle, args=(source.digest, version.digest, answer)
                )


def show(assessment: Assessment) -> None:
    if (earlier := assessment.earlier) is None:
        return
    with st.container(border=True, key="news"):
        markup.section("New since the last version", muted(f"That is {earlier}."), basis="inferred")
        carried = [entry for entry in assessment.review.entries if entry.carried]
        if carried:
            stale = sum(entry.fate != "same" for entry in carried)
            markup.show(
                f"{count(len(carried), 'review entry', 'review entries')} carried over"
                + f", {stale:,} of them about a record that has changed or gone" * bool(stale)
                + "."
            )
        if not assessment.is_due:
            more = assessment.case.decision_count
            markup.line(f"Comparing {count(more, 'decision')} with the last version takes a while.")
            st.button("Compare them", on_click=assessment.make_due)
        elif assessment.news is None:
            markup.line("The records of that version were not kept, so the two cannot be compared.")
        else:
            _list(assessment)


def _list(assessment: Assessment) -> None:
    case, news = assessment.case, assessment.news
    assert news
    markup.figures(
        (f"{len(news.added):,}", "added"),
        (f"{len(news.changed):,}", "changed"),
        (f"{len(news.removed):,}", "removed"),
        (f"{len(news.findings):,}", "new finding" if len(news.findings) == 1 else "new findings"),
    )
    rows: list[tuple[str, Ref | None, Ref | None, str | None]] = [
        *(("changed", ref, ref, case.node(ref).choice) for ref in news.changed),
        *(("new finding", each.ref, each.ref, each.message) for each in news.findings),
        *(("added", ref, ref, case.node(ref).choice) for ref in news.added),
        *(("removed", ref, None, None) for ref in news.removed),
    ]
    if not rows:
        return
    reviewed = {ref_of(case, entry) for entry in standing(assessment.review.entries)} - {None}
    if fields.switch("Only what nobody has reviewed", "unreviewed"):
        rows = [row for row in rows if row[2] not in reviewed]
    frame = pd.DataFrame(
        [
            (what, *(named or ("", ""))[::-1], text, "yes" if here in reviewed else "no")
            for what, named, here, text in rows
        ],
        columns=["What", "Node", "Graph", "Answer or finding", "Reviewed"],
    )
    selected = visit.selected(case)
    table_about("news", frame, [row[2] for row in rows], selected)
    if selected:
        alterations.show(assessment, selected)
        if st.button("Review the picked decision", icon=":material/fact_check:"):
            visit.go("audit", view="review")
