"""Computes a report again from the originals, and names every difference.

A report only ever supplies data: its review, its checkpoint, its rules, its seed offset and the names of the
providers that answered. The providers themselves are those that whoever rechecks has registered.
"""

import os
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec import Struct, structs

from explorer.drift.answerers import Providers
from explorer.drift.dispatch import Announce
from explorer.drift.plan import graphs_of
from explorer.export.differences import changes_between
from explorer.export.earlier_reports import EarlierResults, RowFacts
from explorer.export.masked_reports import masker_of, without_telling_ids
from explorer.export.report import PRODUCT, Premises, Report, as_reported, current_versions, results_of
from explorer.export.report_page import ReportFile, render, visible_lines
from explorer.formats.loader import read_case
from explorer.inputs import InputFile, decode
from explorer.inputs.files import read_file
from explorer.integrity.file_pairs import pair_files
from explorer.integrity.signatures import GivenPath, Signed, signer_of
from explorer.limits import LIMITS
from explorer.masking.masker import MASK, Masker, changed, texts_in, without_numbers
from explorer.model import Case, Progress, unwatched
from explorer.model.lines import converted
from explorer.phrases import count, listing
from explorer.providers.registry import BUILT_IN_PROVIDERS
from explorer.review.entries import Entry, breaks_in
from explorer.review.overlay import placed
from explorer.review.recognition import GONE, Finder
from explorer.rules.audit import titles
from explorer.rules.own_rules import Rules
from explorer.statements import NotDone, as_fact, stated
from .drift import replay


class Difference(Struct, frozen=True):
    kind: str
    subject: str
    message: str


class Recheck(Struct, frozen=True):
    differences: list[Difference]
    not_rechecked: NotDone
    taken_as_given: list[str]
    """What no recheck can establish."""
    signed_by: str | None = None

    @property
    def holds(self) -> bool:
        """Whether all of the report was rechecked, and nothing differs."""
        return not (self.differences or self.not_rechecked)


class _StoredDrift(Struct):
    drift: dict[str, Any] | None
    drift_results: list[Any] = []


class _StoredReplay(Struct):
    """What a replay holds in a report of any release."""

    seed_offset: int
    providers: list[str]
    nodes: list[RowFacts]
    provider_calls: int = 0


def read_report(path: str | os.PathLike[str]) -> ReportFile:
    return ReportFile(os.fspath(path), decode(read_file(path)))


def recheck(
    case: Case,
    report: str | os.PathLike[str],
    providers: Providers | None = None,
    *,
    signers: GivenPath | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    progress: Progress = unwatched,
    announce: Announce | None = None,
) -> Recheck:
    """Compute the report at that path again from the case, and name every difference."""
    signed = signer_of(report, signers) if signers else Signed(None)
    if refusal := refusal_of(signed):
        return refusal
    file = read_report(report)
    result = Recheck([], [], [], signed.by)
    result.taken_as_given.append(
        "The report's time, which is its signer's own."
        if signers
        else "The report's title and time, and that nobody made the whole of it anew."
    )
    masker = masker_of(case, file.premises)
    premises = masker.unmasked(file.premises)
    case = _compare_inputs(premises, case, result)
    _check_checkpoint(premises, result)
    premises = structs.replace(premises, review=_checked_review(premises, case, result))
    _compare_results(file, premises, case, masker, result)
    _compare_drift(file, case, providers or {}, masker, result, progress, timeout, announce)
    _check_page(file, result)
    return result


def refusal_of(signed: Signed) -> Recheck | None:
    """A report that no allowed signer stands behind is not read at all."""
    if signed.fault is None:
        return None
    return Recheck(
        [Difference("signature", "signature", str(signed.fault))], [stated("rest_of_unsigned")], []
    )


def _differences(kind: str, premises: Premises, reported: object, now: object) -> list[Difference]:
    if premises.masked:
        reported, now = (
            changed(msgspec.to_builtins(each, enc_hook=as_fact), without_numbers) for each in (reported, now)
        )
    made_with, running = premises.versions.get(PRODUCT), current_versions()[PRODUCT]
    return [
        Difference(
            kind,
            change.path or kind,
            f"The report, of version {made_with}, has {change.reported}. "
            f"Version {running} gives {change.now}.",
        )
        for change in changes_between(reported, now)
    ]


def _compare_inputs(report: Premises, case: Case, result: Recheck) -> Case:
    """Returns the case read under the report's file names and order, since graphs are named after files."""
    partners = pair_files(report.files, case.files)
    if len(report.files) == len(case.files) == 1:
        partners[0] = 0
    names = {}
    for index, was in enumerate(report.files):
        if index not in partners:
            result.differences.append(Difference("input", was.name, f"The input {was.name} is missing."))
            continue
        now = case.files[partners[index]]
        names[now.name] = was.name
        if (now.sha256, now.size) != (was.sha256, was.size):
            message = f"The input {now.name} has changed: its SHA-256 is {now.sha256}, not {was.sha256}."
            result.differences.append(Difference("input", was.name, message))
    for file in case.files:
        if file.name not in names:
            names[file.name] = file.name
            result.differences.append(Difference("input", file.name, f"{file.name} is not among the inputs."))
    if (
        list(names.values()) == [file.name for file in case.files]
        and not report.snapshot_times
        and report.columns == case.columns
    ):
        return case
    files = [InputFile(was, case.file_named[now].content) for now, was in names.items()]
    unpacking = [problem for problem in case.problems if problem.file not in names and not problem.line]
    unpacking = [p for p in unpacking if not any(p.file.startswith(f"{name}/") for name in names)]
    renamed = read_case(files, unpacking, columns=report.columns)
    undated = {snapshot.file for snapshot in renamed.snapshots if snapshot.taken_at is None}
    times = {name: time for name, time in report.snapshot_times.items() if name in undated}
    if not times:
        return renamed
    result.taken_as_given.append(f"The times that a reviewer gave to {listing(times)}.")
    return read_case(files, unpacking, snapshot_times=times, columns=report.columns)


def _is_masked(premises: Premises) -> bool:
    """Whether the checkpoint still has a mask, now that those of the files' own values are undone."""
    held = premises.checkpoint
    return bool(premises.masked and held and not held.is_intact() and MASK.search(texts_in(held)))


def _check_checkpoint(premises: Premises, result: Recheck) -> None:
    if checkpoint := premises.checkpoint:
        if _is_masked(premises):
            result.not_rechecked.append(stated("masked_checkpoint"))
        elif not checkpoint.is_intact():
            message = "The checkpoint in the report has changed since it was taken."
            result.differences.append(Difference("checkpoint", "checkpoint", message))
        result.taken_as_given.append(
            f"That the checkpoint is the reviewer's own. Its fingerprint is {checkpoint.fingerprint}."
        )


def _checked_review(premises: Premises, case: Case, result: Recheck) -> list[Entry]:
    """The entries, each on the record that it is about in these files."""
    if not premises.review:
        return []
    if premises.settlements:
        result.taken_as_given.append("Which findings the review's statuses are about.")
    if not premises.is_chained:
        return _unchained_review(premises.review, case, result)
    breaks = breaks_in(premises.review)
    if len(breaks) > len(premises.review_breaks):
        result.differences.extend(Difference("review", "review", str(message)) for message in breaks)
    finder = Finder(case)
    review = [placed(finder, entry) for entry in premises.review]
    for reported, entry in zip(premises.review, review, strict=True):
        if reported.places and entry != reported:
            message = (
                f"Review entry {entry.id} is about another record, or state of one, than the report says."
            )
            result.differences.append(Difference("review", "review", message))
    result.taken_as_given.append(
        f"Who wrote the {count(len(review), 'review entry', 'review entries')}, and that none followed. "
        f"Their chain ends in {review[-1].hash}."
    )
    if any(entry.written_on for entry in review):
        result.taken_as_given.append("What reviewers saw in other versions, and that those are of this log.")
    return review


def _unchained_review(review: list[Entry], case: Case, result: Recheck) -> list[Entry]:
    result.taken_as_given.append(
        f"The {count(len(review), 'review entry', 'review entries')}, and which record each is about. "
        "Their hashes are left out, since they cover what is masked."
    )
    lost = [entry for entry in review if any(ref and not case.has(ref) for _, ref in entry.places)]
    for entry in lost:
        message = f"Review entry {entry.serial} is about a record that these files lack."
        result.differences.append(Difference("review", "review", message))
    return [
        structs.replace(entry, places=(GONE,) * len(entry.places)) if entry in lost else entry
        for entry in review
    ]


def _compare_results(
    file: ReportFile, premises: Premises, case: Case, masker: Masker, result: Recheck
) -> None:
    rules = Rules(premises.rules, f"{file.name}: its rules") if premises.rules else None
    if rules:
        result.taken_as_given.append("That the rules in the report are the policy.")
        rules = rules.answered(premises.answers)
    if premises.answers:
        result.taken_as_given.append(
            stated("judge_not_asked_again", rules=[given.rule for given in premises.answers])
        )
    if later := [title for kind, title in titles().items() if kind not in premises.checks]:
        result.not_rechecked.append(stated("later_checks", titles=later))
    if unknown := [kind for kind in premises.checks if kind not in titles()]:
        result.not_rechecked.append(stated("unknown_checks", kinds=unknown))
    reported = file.data.get("results")
    plain = results_of(case, premises, rules, masker)
    masked = masker.whole(plain)
    if not premises.is_chained:
        masked = without_telling_ids(case, plain, masked, masker)
    now = msgspec.to_builtins(masked, enc_hook=as_fact)
    if _is_masked(premises) and isinstance(reported, dict):
        now |= {key: reported.get(key) for key in ("verification", "flagged", "not_pictured")}
    if file.stores_words:
        reported, now = file.read(reported, EarlierResults), msgspec.convert(now, EarlierResults)
    result.differences.extend(_differences("result", premises, reported, now))


def _compare_drift(
    file: ReportFile,
    case: Case,
    providers: Providers,
    masker: Masker,
    result: Recheck,
    progress: Progress,
    timeout: float | None,
    announce: Announce | None,
) -> None:
    stored = file.read(file.data, _StoredDrift)
    if stored.drift_results:
        result.not_rechecked.append(stated("kept_results_not_rechecked", number=len(stored.drift_results)))
    if stored.drift is None:
        return
    reported = file.read(stored.drift, _StoredReplay)
    providers = {**BUILT_IN_PROVIDERS, **providers}
    missing = [name for name in reported.providers if name not in providers]
    # Later decisions of a graph read the answers of earlier ones, so a graph is skipped whole.
    skipped = {graph.id for graph, node in case.decisions() if node.call.provider in missing}
    if missing:
        result.not_rechecked.append(stated("providers_lacking", number=len(skipped), names=missing))
    traces = {graph.id for graph in graphs_of(case, "call")}
    if about_traces := sum(row.graph in traces for row in reported.nodes):
        result.not_rechecked.append(stated("rows_not_rechecked", number=about_traces))
    skipped |= traces
    replayed = replay(
        case.only(graph for graph in case.graphs.values() if graph.id not in skipped),
        seed_offset=reported.seed_offset,
        providers={name: providers[name] for name in reported.providers if name in providers},
        timeout=timeout,
        progress=progress,
        announce=announce,
    )
    was: object = stored.drift
    # How often an endpoint had to be tried is no fact about the files.
    now: object = structs.replace(as_reported(replayed), provider_calls=reported.provider_calls)
    if missing or file.stores_words:
        was = {"nodes": [row for row in reported.nodes if masker.unmasked(row.graph) not in skipped]}
        now = {"nodes": [converted(row, RowFacts) for row in replayed.nodes]}
    result.differences.extend(
        _differences("replay", file.premises, {"drift": was}, {"drift": masker.data(now)})
    )


def _check_page(file: ReportFile, result: Recheck) -> None:
    """What a person reads must be what the data says."""
    if not file.is_intact:
        message = "The report was edited after it was made: its seal does not hold."
        result.differences.append(Difference("page", "seal", message))
    elif file.stores_words:
        version = file.premises.versions.get(PRODUCT)
        result.not_rechecked.append(stated("words_not_rechecked", version=version))
    elif not result.differences:
        due = render(file.read(file.data, Report))
        lines = enumerate(zip_longest(visible_lines(file.page), visible_lines(due)), 1)
        if line := next((number for number, (shown, worded) in lines if shown != worded), None):
            result.not_rechecked.append(stated("page_not_rechecked", line=line))
