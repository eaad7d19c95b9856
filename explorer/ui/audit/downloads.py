"""The report and the exports, as downloads. Nothing is computed until it is asked for."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from explorer.analysis.case_masks import masker_for
from explorer.drift.answerers import destination_of
from explorer.drift.plan import graphs_of
from explorer.drift.records.evaluator import provider_names
from explorer.export.exports import EXPORTS
from explorer.export.tables import table_as_csv
from explorer.integrity.signatures import SUFFIX
from explorer.limits import LIMITS
from explorer.masking.masker import Level, describe_masking
from explorer.model import Finding
from explorer.phrases import count, listing, short_digest
from explorer.review.entries import Conclusion, PinnedGroups, PinnedRates, SampleAct
from explorer.review.overlay import standing, with_states
from explorer.server.settings import current_settings
from explorer.ui import shell, visit
from explorer.ui.widgets import jobs, markup, tag
from explorer.ui.widgets.assessment import Assessment, run_options
from explorer.uses.export import export_case
from explorer.uses.outputs import written
from explorer.uses.report import REPORT_FILE, WrittenReport
from explorer.uses.report import report as write_report
from explorer.uses.results import as_json
from explorer.workspace.results import KeptResults
from . import hand_over
from .integrity_panels import sentences

_AS_NAMED = "application/octet-stream"
"""For any other type, a browser may add to the file's name."""


def report(assessment: Assessment) -> None:
    markup.section("Report", "One HTML file that opens offline and prints.")
    words = hand_over.first_page(assessment)
    listed = KeptResults(assessment.source).listed()
    with st.expander("What else it holds"):
        markup.show(sentences(_contents(assessment, len(listed))))
    with markup.row("bottom"):
        level, key = hand_over.mask("report-mask", "personal"), hand_over.signing_key("report-key")
    replay, offset = _replay_settings(assessment)
    options = {
        "checkpoint": assessment.held,
        "rules": assessment.own_rules,
        "replay": replay,
        "seed_offset": offset,
        "stale_since": assessment.stale_since,
        "mask": level,
        "sign": key,
        **msgspec.structs.asdict(run_options()),
    }
    # A report made before the latest note, or with other settings, is not offered.
    review = assessment.review
    entries = [entry for entry in review.entries if not isinstance(entry.act, Conclusion)]
    state = words, entries, review.breaks, assessment.withheld, listed
    settings = jobs.JobSettings(assessment.opened.version, options | {"state": state})
    timeout = current_settings().timeout
    use = partial(
        write_report, assessment.case, review=assessment.source, providers=visit.providers(), timeout=timeout
    )

    def make(state: object, **given: Any) -> tuple[bytes, WrittenReport]:
        made = use(page := io.BytesIO(), **given)
        return page.getvalue(), made

    is_asked = st.button(
        "Make the report", icon=":material/description:", disabled=bool(assessment.checkpoint_fault)
    )
    with st.container(), shell.errors_shown():
        if is_asked:
            hand_over.keep(assessment, words)
            jobs.start("report", settings, "Making the report", make)
        if job := jobs.current("report", settings):
            page, made = job.awaited()
            _offer_report(page, made, level)
    command = tag("code", f"decision-explorer recheck {REPORT_FILE} FILES")
    markup.line("Anyone with the originals can check it: ", command)


def _offer_report(page: bytes, made: WrittenReport, level: Level) -> None:
    with markup.buttons():
        markup.download("Download the report", page, REPORT_FILE, mime="text/html", type="primary")
        if made.signature:
            markup.download(
                "Download its signature", made.signature.encode(), REPORT_FILE + SUFFIX, mime=_AS_NAMED
            )
    markup.line(describe_masking(made.masked, level))


def _contents(assessment: Assessment, kept_results: int) -> list[str]:
    entries = assessment.review.entries
    flagged = sum(set(rulings.values()) != {"accept"} for rulings in assessment.verdicts.values())
    holds = [
        f"{count(len(assessment.audit.findings), 'audit finding')}, with their statuses",
        f"the integrity verdict, {'against your checkpoint' if assessment.held else 'without a checkpoint'}",
        f"{count(len(entries) + assessment.withheld, 'review entry', 'review entries')}, and the ancestry of "
        f"{count(flagged, 'flagged or rejected decision')}",
    ]
    if assessment.audit.rules:
        holds.append(f"your {count(len(assessment.audit.rules), 'rule')}")
    holds += [
        e.wording for e in standing(entries) if isinstance(e.act, SampleAct | PinnedRates | PinnedGroups)
    ]
    if kept_results:
        holds.append(f"{count(kept_results, 'result')} kept on the Drift page")
    return [*holds, f"the digests of {count(len(assessment.case.files), 'file')}, and what they can answer"]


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
    findings = *assessment.verification.findings, *assessment.register
    headers = ("number", "time", "reviewer", "kind", "graph", "node", "text", "hash", "state", "written_on")
    entries = assessment.review.entries
    rows = [
        (e.serial, e.time, e.reviewer, e.kind, *e.subject, e.wording, e.hash, state, e.written_on)
        for e, state in with_states(entries)
    ]

    markup.section("Export")
    level = hand_over.mask("export-mask", "secrets")

    def findings_csv() -> bytes:
        keys = Finding.__struct_fields__
        cells = ([finding.get(key) for key in keys] for finding in as_json(findings))
        return b"".join(table_as_csv(keys, cells, masker_for(assessment.case, level)))

    def review_csv() -> bytes:
        return b"".join(table_as_csv(headers, rows, masker_for(assessment.case, level)))

    meaning = "Verdicts, notes, links and tombstones go into the case, its decisions and its graph, labelled."
    is_included = bool(entries) and st.toggle("Include the review", True, help=meaning)
    rules, size = assessment.own_rules, sum(file.size for file in assessment.case.files)
    for to, export in EXPORTS.items():
        if assessment.case.store and size * export.share > LIMITS.download_bytes:
            command = tag("code", f"decision-explorer export FILES --to {to} -o {export.file_name}")
            markup.line(
                tag("b", f"{export.title}. "), "A browser's download would be too large. Run ", command
            )
        elif assessment.runs.runs or not export.of_runs:
            review = assessment.source if is_included and not export.of_runs else None
            options = msgspec.structs.asdict(run_options())
            use = partial(
                export_case, assessment.case, to=to, review=review, mask=level, rules=rules, **options
            )
            _offer(export.title, partial(written, use), export.file_name, export.holds)
    _offer("Findings as CSV", findings_csv, "findings.csv", "Integrity findings, then audit checks.")
    holds = "Every entry, with those that no longer count."
    _offer("Review as CSV", review_csv, "review.csv", holds)


def _offer(title: str, write: Callable[[], bytes], file_name: str, holds: str) -> None:
    with markup.row(wrap=False):
        markup.download(title, write, file_name, width=220)
        markup.line(holds)
