"""The report and the exports, as downloads. Nothing is computed until it is asked for."""

import threading
from functools import partial

import streamlit as st

from explorer.export.exports import EXPORTS
from explorer.export.report import drift_of, make_report, named_providers
from explorer.export.report_page import render
from explorer.export.tables import table_as_csv
from explorer.model import Finding
from explorer.model.progress import Progress
from explorer.phrases import count, listing
from explorer.review.overlay import gravest
from explorer.server.settings import current_settings
from explorer.ui import shell, visit
from explorer.ui.audit.integrity_panels import sentences
from explorer.ui.widgets import jobs, markup
from explorer.ui.widgets.assessment import Assessment


def report(assessment: Assessment, title: str) -> None:
    case, review, held = assessment.case, assessment.review, assessment.held
    flagged = sum(gravest(rulings) != "accept" for rulings in assessment.verdicts.values())
    markup.show(
        markup.title("Report"),
        "One HTML file that opens offline and prints. It holds:",
        sentences(
            [
                f"the digests of {count(len(case.files), 'file')}, and what they can answer",
                f"the integrity verdict, {'against your checkpoint' if held else 'without a checkpoint'}",
                count(len(assessment.audit.findings), "audit finding"),
                f"{count(len(review.entries), 'review entry', 'review entries')}, and the ancestry of "
                f"{count(flagged, 'flagged or rejected decision')}",
            ]
        ),
    )
    replay, offset = _replay_settings(assessment)
    # A report made before the latest note, or with other settings, is not offered.
    settings = repr((visit.get("case"), hash(review), held and held.fingerprint, replay, offset))
    providers, timeout = visit.providers(), current_settings().timeout

    def make(stop: threading.Event, progress: Progress) -> bytes:
        made = make_report(
            case,
            title,
            checkpoint=held.checkpoint if held else None,
            review=review.entries,
            review_breaks=review.breaks,
            drift=drift_of(case, providers, offset, progress, timeout, stop) if replay else None,
        )
        return render(made).encode()

    if st.button("Make the report", icon=":material/description:"):
        jobs.start("report", settings, "Making the report", make)
    with st.container(), shell.errors_shown():
        if page := jobs.result("report", settings):
            st.download_button(
                "Download the report",
                page,
                "audit-report.html",
                "text/html",
                type="primary",
                icon=":material/download:",
                on_click="ignore",
            )
    markup.line(
        "Anyone with the originals can check it: ",
        markup.tag("code", "decision-explorer recheck audit-report.html FILES"),
    )


def _replay_settings(assessment: Assessment) -> tuple[bool, int]:
    names = named_providers(assessment.case)
    if not any(name in visit.providers() for name in names):
        cause = (
            f"these providers are not registered: {listing(names)}"
            if names
            else "no decision names a provider"
        )
        markup.line(f"It has no replay, because {cause}.")
        return False, 0
    with st.container(horizontal=True, vertical_alignment="bottom"):
        replay = st.toggle("Include a replay", True, help="Asks the providers every question again.")
        return replay, st.number_input("Seed offset", value=0, step=1, width=150, disabled=not replay)


def _findings_csv(findings: list[Finding]) -> bytes:
    keys = Finding.__struct_fields__
    return table_as_csv(keys, ([getattr(finding, key) for key in keys] for finding in findings))


def exports(assessment: Assessment) -> None:
    entries = assessment.review.entries
    offers = [(e.title, e.file_name, e.holds, partial(e.write, assessment.case)) for e in EXPORTS.values()]
    findings = [*assessment.verification.findings, *assessment.audit.findings]
    offers.append(
        (
            "Findings as CSV",
            "findings.csv",
            "Integrity findings, then audit checks.",
            partial(_findings_csv, findings),
        )
    )
    headers = ("number", "time", "reviewer", "kind", "graph", "node", "text", "hash")
    rows = [
        (
            e.number,
            e.at,
            e.reviewer,
            e.kind,
            getattr(e.act, "graph", None),
            getattr(e.act, "node", None),
            e.wording,
            e.hash,
        )
        for e in entries
    ]
    offers.append(
        (
            "Review as CSV",
            "review.csv",
            "The ledger. No other export has notes.",
            partial(table_as_csv, headers, rows),
        )
    )
    markup.show(markup.title("Export"))
    for title, name, holds, write in offers:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.download_button(title, write, name, icon=":material/download:", on_click="ignore", width=220)
            markup.line(holds)
