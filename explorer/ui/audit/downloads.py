"""The report and the exports, as downloads. Nothing is computed until it is asked for."""

import threading
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from explorer.export.drift_results import drift_result
from explorer.export.exports import EXPORTS, Export
from explorer.export.report import drift_of, make_report, named_providers
from explorer.export.report_page import render
from explorer.export.tables import table_as_csv
from explorer.model import Finding, Progress
from explorer.phrases import count, listing
from explorer.review.entries import NamedSnapshot, OnNode, Review
from explorer.review.overlay import gravest, standing, with_states
from explorer.rules.own_rules import Rules
from explorer.server.settings import current_settings
from explorer.statements import as_words
from explorer.ui import shell, visit
from explorer.ui.widgets import jobs, markup, tag
from explorer.ui.widgets.assessment import Assessment, run_options
from explorer.workspace.results import About, KeptResults
from .integrity_panels import sentences


def report(assessment: Assessment, title: str) -> None:
    case, review, held = assessment.case, assessment.review, assessment.held
    flagged = sum(gravest(rulings) != "accept" for rulings in assessment.verdicts.values())
    kept = KeptResults(assessment.source)
    listed = kept.listed()
    markup.section(
        "Report",
        "One HTML file that opens offline and prints. It holds:",
        sentences(
            [
                f"the digests of {count(len(case.files), 'file')}, and what they can answer",
                f"the integrity verdict, {'against your checkpoint' if held else 'without a checkpoint'}",
                count(len(assessment.audit.findings), "audit finding"),
                f"{count(len(review.entries), 'review entry', 'review entries')}, and the ancestry of "
                f"{count(flagged, 'flagged or rejected decision')}",
                *[f"your {count(len(assessment.audit.rules), 'rule')}"] * bool(assessment.audit.rules),
                *(
                    entry.wording
                    for entry in standing(review.entries)
                    if not isinstance(entry.act, OnNode | NamedSnapshot)
                ),
                *[f"{count(len(listed), 'result')} kept on the Drift page"] * bool(listed),
            ]
        ),
    )
    replay, offset = _replay_settings(assessment)
    # A report made before the latest note, or with other settings, is not offered.
    options = {
        "listed": listed,
        "checkpoint": held,
        "review": review,
        "stale_since": assessment.stale_since,
        "run_options": run_options(),
        "rules": Rules(assessment.rules) if assessment.rules else None,
    }
    settings = jobs.JobSettings(assessment.opened.version, options | {"offset": offset if replay else None})
    providers, timeout = visit.providers(), current_settings().timeout

    def make(
        stop: threading.Event,
        progress: Progress,
        review: Review,
        offset: int | None,
        listed: list[About],
        **given: Any,
    ) -> bytes:
        drift = None if offset is None else drift_of(case, providers, offset, progress, timeout, stop)
        made = make_report(
            case,
            title,
            review=review.entries,
            review_breaks=review.breaks,
            drift=drift,
            drift_results=[drift_result(str(about), kept.read(about)) for about in listed],
            **given,
        )
        return render(made).encode()

    if st.button(
        "Make the report", icon=":material/description:", disabled=bool(assessment.checkpoint_fault)
    ):
        jobs.start("report", settings, "Making the report", make)
    with st.container(), shell.errors_shown():
        if page := jobs.result("report", settings):
            markup.download(
                "Download the report", page, "audit-report.html", mime="text/html", type="primary"
            )
    markup.line(
        "Anyone with the originals can check it: ",
        tag("code", "decision-explorer recheck audit-report.html FILES"),
    )


def _replay_settings(assessment: Assessment) -> tuple[bool, int]:
    names = named_providers(assessment.case)
    if not any(name in visit.providers() for name in names):
        cause = (
            f"these providers are not registered: {listing(names)}"
            if names
            else "no decision names a provider"
        )
        markup.line(f"It makes no replay of its own, because {cause}.")
        return False, 0
    with markup.row("bottom"):
        replay = st.toggle("Include a replay", True, help="Asks the providers every question again.")
        return replay, st.number_input("Seed offset", value=0, step=1, width=150, disabled=not replay)


def exports(assessment: Assessment) -> None:
    findings = *assessment.verification.findings, *assessment.audit.findings
    headers = ("number", "time", "reviewer", "kind", "graph", "node", "text", "hash", "state", "written_on")
    entries = assessment.review.entries
    rows = [
        (e.serial, e.time, e.reviewer, e.kind, *e.subject, e.wording, e.hash, state, e.written_on)
        for e, state in with_states(entries)
    ]

    def findings_csv(*_: object) -> bytes:
        keys = Finding.__struct_fields__
        return table_as_csv(
            keys,
            ([each.get(key) for key in keys] for each in msgspec.to_builtins(findings, enc_hook=as_words)),
        )

    markup.section("Export")
    runs = assessment.runs
    meaning = "Verdicts, notes, links and tombstones go into the case, its decisions and its graph, labelled."
    included = entries if entries and st.toggle("Include the review", True, help=meaning) else ()
    for export in (
        *(each for each in EXPORTS.values() if runs.runs or not each.of_runs),
        Export("Findings as CSV", "findings.csv", "Integrity findings, then audit checks.", findings_csv),
        Export(
            "Review as CSV",
            "review.csv",
            "Every entry, with those that no longer count.",
            lambda *_: table_as_csv(headers, rows),
        ),
    ):
        with markup.row(wrap=False):
            write = partial(export.of, assessment.case, runs, () if export.of_runs else included)
            markup.download(export.title, write, export.file_name, width=220)
            markup.line(export.holds)
