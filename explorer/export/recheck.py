"""Computes a report again from the originals, and names every difference.

A report only ever supplies data: its review, its checkpoint, its seed offset and the names of the
providers that answered. The providers themselves are those that whoever rechecks has registered.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec import Struct

from explorer.drift.plan import graphs_of
from explorer.formats.loader import read_case
from explorer.inputs import InputFile, decode
from explorer.inputs.files import read_file
from explorer.inputs.parts import canonical
from explorer.integrity.file_pairs import pair_files
from explorer.limits import LIMITS
from explorer.model import Case, Progress, unwatched
from explorer.phrases import as_text, clip, count, listing
from explorer.providers.functions import Provider
from explorer.review.entries import breaks_in
from explorer.review.overlay import placed
from explorer.review.recognition import Finder
from explorer.rules.audit import titles
from explorer.rules.own_rules import Rules
from explorer.statements import as_words
from .corrections import corrections_between, drop_additions
from .report import Drift, Report, current_versions, drift_of, results_of
from .report_page import parse_report, render, visible_lines


class Difference(Struct, frozen=True):
    kind: str
    subject: str
    message: str


class Recheck(Struct, frozen=True):
    differences: list[Difference]
    not_rechecked: list[str]
    """What was part of the report and could not be computed again."""
    taken_as_given: list[str]
    """What no recheck can establish."""


def recheck(
    path: str | os.PathLike[str],
    case: Case,
    providers: Mapping[str, Provider],
    progress: Progress = unwatched,
    timeout: float | None = LIMITS.provider_seconds,
) -> Recheck:
    page = decode(read_file(path))
    report = parse_report(os.fspath(path), page)
    result = Recheck([], [], ["The report's title and time, and that nobody made the whole of it anew."])
    case = _compare_inputs(report, case, result)
    _compare_page(report, page, result)
    _check_what_it_carries(report, result)
    rules = Rules(report.rules, f"{os.fspath(path)}: its rules") if report.rules else None
    result.taken_as_given.extend(["That the rules in the report are the policy."] * bool(rules))
    finder = Finder(case)
    review = [placed(finder, entry) for entry in report.review]
    for was_placed, entry in zip(report.review, review, strict=True):
        if was_placed.places and entry != was_placed:
            message = (
                f"Review entry {entry.id} is about another record, or state of one, than the report says."
            )
            result.differences.append(Difference("review", "review", message))
    if any(entry.written_on for entry in review):
        result.taken_as_given.append("What reviewers saw in other versions, and that those are of this log.")
    now = results_of(case, report.checkpoint, review, report.checks, rules, report.run_options)
    if later := [title for kind, title in titles().items() if kind not in report.checks]:
        result.not_rechecked.append(
            f"Checks that are newer than the report: {'; '.join(later)}. See `audit`."
        )
    was, due = msgspec.to_builtins([report.results, now], enc_hook=as_words)
    for correction in corrections_between(report.schema_version, was, due):
        if changes := list(_compare("result", correction.take(was), correction.take(due))):
            result.not_rechecked.append(
                f"{correction.what}: this release works that out otherwise, with "
                f"{count(len(changes), 'change')}. The first is in {changes[0].subject}. {changes[0].message}"
            )
    for results in (was, due):
        drop_additions(report.schema_version, results)
    result.differences.extend(_compare("result", was, due))
    if report.drift_results:
        result.not_rechecked.append(
            f"{count(len(report.drift_results), 'result')} about drift, "
            "that a reviewer ran, or that sent prompts to a model. Run each again with its command and "
            "--fresh."
        )
    if report.drift:
        _compare_drift(report.drift, case, providers, result, progress, timeout)
    return result


def _compare_inputs(report: Report, case: Case, result: Recheck) -> Case:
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
    files = [InputFile(was, case.contents[now]) for now, was in names.items()]
    unpacking = [problem for problem in case.problems if problem.file not in names and not problem.line]
    unpacking = [p for p in unpacking if not any(p.file.startswith(f"{name}/") for name in names)]
    renamed = read_case(files, unpacking, columns=report.columns)
    undated = {snapshot.file for snapshot in renamed.snapshots if snapshot.taken_at is None}
    times = {name: time for name, time in report.snapshot_times.items() if name in undated}
    if not times:
        return renamed
    result.taken_as_given.append(f"The times that a reviewer gave to {listing(times)}.")
    return read_case(files, unpacking, snapshot_times=times, columns=report.columns)


def _compare_page(report: Report, page: str, result: Recheck) -> None:
    """What a person reads must be what the data says."""
    pairs = enumerate(zip_longest(visible_lines(page), visible_lines(render(report))), 1)
    line = next((number for number, (shown, due) in pairs if shown != due), None)
    if line is None:
        return
    made_with, running = (
        versions.get("Decision Explorer") for versions in (report.versions, current_versions())
    )
    message = f"The text of the report differs from its data, first on line {line}. "
    if made_with == running:
        message += "It was edited after it was made."
    else:
        message += f"It was edited, or version {made_with} words it differently from this one, {running}."
    result.differences.append(Difference("page", f"line {line}", message))


def _check_what_it_carries(report: Report, result: Recheck) -> None:
    if report.checkpoint:
        if not report.checkpoint.is_intact():
            message = "The checkpoint in the report has changed since it was taken."
            result.differences.append(Difference("checkpoint", "checkpoint", message))
        result.taken_as_given.append(
            f"That the checkpoint is the reviewer's own. Its fingerprint is {report.checkpoint.fingerprint}."
        )
    if report.review:
        known = set(report.review_breaks)
        for message in breaks_in(report.review):
            if not any(each.startswith(message) for each in known):
                result.differences.append(Difference("review", "review", message))
        result.taken_as_given.append(
            f"Who wrote the {count(len(report.review), 'review entry', 'review entries')}, and that none "
            f"followed. Their chain ends in {report.review[-1].hash}."
        )


def _compare_drift(
    drift: Drift,
    case: Case,
    providers: Mapping[str, Provider],
    result: Recheck,
    progress: Progress,
    timeout: float | None,
) -> None:
    missing = [name for name in drift.providers if name not in providers]
    # Later decisions of a graph read the answers of earlier ones, so a graph is skipped whole.
    skipped = {graph.id for graph, node in case.decisions() if node.call.provider in missing}
    if missing:
        result.not_rechecked.append(
            f"The replay of {count(len(skipped), 'graph')}, which needs providers that are not registered: "
            f"{listing(missing, 20)}. Give each as --provider NAME=module:function."
        )
    # Version 1 listed the decisions of traces as not replayable.
    traces = {graph.id for graph in graphs_of(case, "call")}
    skipped |= {row.graph for row in drift.nodes if row.graph in traces and row.category == "not_replayable"}
    rest = case.only(graph for graph in case.graphs.values() if graph.id not in skipped)
    asked = {name: providers[name] for name in drift.providers if name in providers}
    now = drift_of(rest, asked, drift.seed_offset, progress, timeout)
    before, after = (
        {f"{row.node} in {row.graph}": msgspec.to_builtins(row) for row in rows if row.graph not in skipped}
        for rows in (drift.nodes, now.nodes if now else ())
    )
    if now and not missing:
        before["warnings"], after["warnings"] = drift.warnings, now.warnings
    result.differences.extend(_compare("replay", before, after))


def _compare(kind: str, reported: Any, recomputed: Any) -> Iterator[Difference]:
    """Objects are compared key by key, and lists as the items that only one side has."""
    pending = [("", reported, recomputed)]
    while pending:
        path, was, now = pending.pop()
        if canonical(was) == canonical(now):
            continue
        if isinstance(was, dict) and isinstance(now, dict):
            keys = reversed(list(was | now))
            pending += [(f"{path}.{key}" if path else key, was.get(key), now.get(key)) for key in keys]
        elif isinstance(was, list | tuple) and isinstance(now, list | tuple):
            items = {canonical(item): item for item in (*was, *now)}
            a, b = Counter(map(canonical, was)), Counter(map(canonical, now))
            for only, side in ((a - b, "Only in the report"), (b - a, "Not in the report")):
                yield from (Difference(kind, path, f"{side}: {_brief(items[key])}") for key in only)
            if a == b:
                yield Difference(kind, path, "The report has these in another order.")
        else:
            yield Difference(kind, path, f"The report has {_brief(was)}, and it is now {_brief(now)}.")


def _brief(value: Any) -> str:
    if isinstance(value, dict) and "message" in value:
        value = value["message"]
    elif isinstance(value, dict) and "picture" in value:
        value = f"the flagged decision {value['node']} in {value['graph']}, as described there"
    return "nothing" if value is None else clip(as_text(value), 300)
