"""What a new version of a log has added, changed and removed."""

import pandas as pd
import streamlit as st

from explorer.model import Ref
from explorer.phrases import count
from explorer.review.overlay import standing
from explorer.ui import shell, visit
from explorer.ui.widgets import alterations, fields, markup, muted, tag
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table_about
from explorer.workspace import joins
from explorer.workspace.removal import contents_of


def ask_if_in_doubt(assessment: Assessment) -> None:
    def answer(doubt: joins.Doubt, is_same_log: bool) -> None:
        with shell.errors_shown():
            joins.settle(source.workspace, source.register(), doubt, is_same_log=is_same_log)

    source = assessment.source
    with shell.errors_shown():
        for doubt in source.doubts()[:1]:
            markup.warning(
                tag("b", f"Do these files continue {doubt.version}? "),
                f"They {doubt.reason}. That log has {contents_of(doubt.source)}. ",
                "A yes makes one log of both, and can be undone. ",
                "Until then they are not verified against its checkpoint."
                if doubt.source.has_checkpoint
                else None,
            )
            no = "No, one is only a part of the other" if doubt.is_overlap else "No, it is another log"
            with markup.buttons():
                st.button("Yes, it is the same log", on_click=answer, args=(doubt, True))
                st.button(no, on_click=answer, args=(doubt, False))


def _offer_to_part(assessment: Assessment) -> None:
    def part() -> None:
        with shell.errors_shown():
            joins.part(assessment.source.workspace, assessment.source.digest)

    with st.popover("Not the same log?", type="tertiary"):
        markup.show(
            "Parted, these files and the versions that followed them are a log of their own. Entries, rules "
            "and a checkpoint stay with the version that they were made on."
        )
        st.button("Part the two logs", on_click=part)


def show(assessment: Assessment) -> None:
    if (earlier := assessment.earlier) is None:
        return
    with st.container(border=True, key="news"):
        markup.section("New since the last version", muted(f"That is {earlier}."), basis="inferred")
        _offer_to_part(assessment)
        carried = [entry for entry in assessment.review.entries if entry.written_on]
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
    reviewed = {entry.ref for entry in standing(assessment.review.entries)} - {None}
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
