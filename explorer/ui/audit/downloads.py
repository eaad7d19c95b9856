"""The report and the exports, as downloads. Nothing is computed until it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from explorer.drift.answerers import destination_of
from explorer.drift.plan import graphs_of
from explorer.drift.records.evaluator import provider_names
from explorer.export.exports import EXPORTS
from explorer.export.tables import table_as_csv
from explorer.model import Finding
from explorer.phrases import count, listing, short_digest
from explorer.review.entries import NamedSnapshot, OnNode
from explorer.review.overlay import gravest, standing, with_states
from explorer.rules.own_rules import Rules
from explorer.server.settings import current_settings
from explorer.ui import shell, visit
from explorer.ui.widgets import jobs, markup, tag
from explorer.ui.widgets.assessment import Assessment, run_options
from explorer.uses.export import export_case
from explorer.uses.outputs import written
from explorer.uses.report import report as write_report
from explorer.uses.results import as_json
from explorer.workspace.results import KeptResults
from .integrity_panels import sentences

_REPORT = "audit-report.html"


def report(assessment: Assessment, title: str) -> None:
    case, review, held = assessment.case, assessment.review, assessment.held
    flagged = sum(gravest(rulings) != "accept" for rulings in assessment.verdicts.values())
    listed = KeptResults(assessment.source).listed()
    holds = [
        f"the digests of {count(len(case.files), 'file')}, and what they can answer",
        f"the integrity verdict, {'against your checkpoint' if held else 'without a checkpoint'}",
        count(len(assessment.audit.findings), "audit finding"),
        f"{count(len(review.entries), 'review entry', 'review entries')}, and the ancestry of "
        f"{count(flagged, 'flagged or rejected decision')}",
    ]
    if assessment.audit.rules:
        holds.append(f"your {count(len(assessment.audit.rules), 'rule')}")
    holds += [e.wording for e in standing(review.entries) if not isinstance(e.act, OnNode | NamedSnapshot)]
    if listed:
        holds.append(f"{count(len(listed), 'result')} kept on the Drift page")
    markup.section("Report", "One HTML file that opens offline and prints. It holds:", sentences(holds))
    replay, offset = _replay_settings(assessment)
    # A report made before the latest note, or with other settings, is not offered.
    options = {
        "checkpoint": held,
        "rules": Rules(assessment.rules) if assessment.rules else None,
        "replay": replay,
        "seed_offset": offset,
        "title": title,
        "stale_since": assessment.stale_since,
        **msgspec.structs.asdict(run_options()),
    }
    settings = jobs.JobSettings(assessment.opened.version, options | {"state": (review, listed)})
    timeout = current_settings().timeout
    use = partial(write_report, case, review=assessment.source, providers=visit.providers(), timeout=timeout)

    def make(state: object, **given: Any) -> bytes:
        return written(partial(use, **given))

    if st.button(
        "Make the report", icon=":material/description:", disabled=bool(assessment.checkpoint_fault)
    ):
        jobs.start("report", settings, "Making the report", make)
    with st.container(), shell.errors_shown():
        if job := jobs.current("report", settings):
            markup.download("Download the report", job.awaited(), _REPORT, mime="text/html", type="primary")
    command = tag("code", f"decision-explorer recheck {_REPORT} FILES")
    markup.line("Anyone with the originals can check it: ", command)


def _replay_settings(assessment: Assessment) -> tuple[bool, int]:
    names = provider_names(graphs_of(assessment.case, "record"))
    if not any(name in visit.providers() for name in names):
        cause = "no decision names a provider"
        if names:
            cause = f"these providers are not registered: {listing(names)}"
        markup.line(f"It makes no replay of its own, because {cause}.")
        return False, 0
    # An endpoint is sent the records only if somebody asks for that, in this case.
    endpoints = [place for name in names if (place := destination_of(visit.providers().get(name)))]
    with markup.row("bottom"):
        replay = st.toggle(
            "Include a replay",
            not endpoints,
            key=f"report-replay-{assessment.opened.id}-{short_digest(endpoints)}",
            help="Asks the providers every question again.",
        )
        offset = st.number_input("Seed offset", value=0, step=1, width=150, disabled=not replay)
    places = listing(dict.fromkeys(endpoints), len(endpoints)) if endpoints else "providers on this machine"
    markup.line(f"With a replay, the records' questions and inputs go to {places}.")
    return replay, offset


def exports(assessment: Assessment) -> None:
    findings = *assessment.verification.findings, *assessment.audit.findings
    headers = ("number", "time", "reviewer", "kind", "graph", "node", "text", "hash", "state", "written_on")
    entries = assessment.review.entries
    rows = [
        (e.serial, e.time, e.reviewer, e.kind, *e.subject, e.wording, e.hash, state, e.written_on)
        for e, state in with_states(entries)
    ]

    def findings_csv() -> bytes:
        keys = Finding.__struct_fields__
        return table_as_csv(keys, ([finding.get(key) for key in keys] for finding in as_json(findings)))

    markup.section("Export")
    meaning = "Verdicts, notes, links and tombstones go into the case, its decisions and its graph, labelled."
    is_included = bool(entries) and st.toggle("Include the review", True, help=meaning)
    rules = Rules(assessment.rules) if assessment.rules else None
    for to, export in EXPORTS.items():
        if assessment.runs.runs or not export.of_runs:
            review = assessment.source if is_included and not export.of_runs else None
            options = msgspec.structs.asdict(run_options())
            use = partial(export_case, assessment.case, to=to, review=review, rules=rules, **options)
            _offer(export.title, partial(written, use), export.file_name, export.holds)
    _offer("Findings as CSV", findings_csv, "findings.csv", "Integrity findings, then audit checks.")
    holds = "Every entry, with those that no longer count."
    _offer("Review as CSV", partial(table_as_csv, headers, rows), "review.csv", holds)


def _offer(title: str, write: Callable[[], bytes], file_name: str, holds: str) -> None:
    with markup.row(wrap=False):
        markup.download(title, write, file_name, width=220)
        markup.line(holds)
