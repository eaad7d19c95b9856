"""The parts of a report's results that a later release works out otherwise.

In an older report they are listed apart when they differ, and the rest must still agree exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explorer.analysis.ancestry import NOT_DECIDED
from explorer.records.readers.snapshots import UNREADABLE


@dataclass(frozen=True)
class Correction:
    since: int
    """The first version of the report that has it."""
    what: str
    paths: tuple[str, ...]
    """Keys of the results. With `:kind`, only the findings of that kind."""
    applies: Callable[[Any, Any], bool] = lambda was, now: True

    def take(self, results: Any) -> dict[str, Any]:
        """Remove its parts from the results, and give them."""
        return {path: _take(results, path) for path in self.paths}


def _take(results: Any, path: str) -> Any:
    keys, _, kind = path.partition(":")
    *outer, last = keys.split(".")
    for key in outer:
        results = results[key]
    if not kind:
        return results.pop(last, None)
    findings = results.get(last, [])
    results[last] = [finding for finding in findings if finding["kind"] != kind]
    return [finding for finding in findings if finding["kind"] == kind]


def _found(results: Any) -> Any:
    return results["audit"].get("findings"), results["verification"].get("findings")


def _counted_consequences(was: Any, now: Any) -> bool:
    """Only ever fewer breaks than before, so that dropping one from a report is still a difference."""
    before, after = (
        [f["kind"] for f in each["verification"]["findings"] if f["breaks"]] for each in (was, now)
    )
    return 0 < len(after) < len(before) + ("rehashed" in after)


def _is_a_copy(was: Any, now: Any) -> bool:
    checked = now["verification"]
    return bool(checked["unverifiable"]) or any("hash of the export" in line for line in checked["checked"])


def _is_a_whole_copy(was: Any, now: Any) -> bool:
    return _is_a_copy(was, now) and all(each["verification"]["verdict"] != "broken" for each in (was, now))


def _drew_on_later_knowledge(was: Any, now: Any) -> bool:
    boxes = (box for flagged in now["flagged"] for box in flagged["picture"]["boxes"])
    return any(box["body"] == NOT_DECIDED for box in boxes)


def _was_cut_off(was: Any, now: Any) -> bool:
    return bool(now["counts"]["snapshot"] > was["counts"].get("snapshot", 0)) and any(
        UNREADABLE in problem["message"] for problem in now["problems"]
    )


def _had_unread_logs(was: Any, now: Any) -> bool:
    return any("logs and metrics are not read" in problem["message"] for problem in was["problems"])


def _of_reworded_requests(was: Any, now: Any) -> bool:
    """The request of a trace is the person's words alone, without its framework's."""
    return any(flagged["origin"] == "inferred" for flagged in was["flagged"])


def _reads_more(was: Any, now: Any) -> bool:
    before, after = (
        {p["message"] for p in each["problems"] if p["message"].startswith("Not read")} for each in (was, now)
    )
    return bool(before - after)


def _counts_calls_otherwise(was: Any, now: Any) -> bool:
    said = [[problem["message"] for problem in each["problems"]] for each in (was, now)]
    return "recorded step" in now["coverage"]["why"]["reason"] and (
        was["counts"] != now["counts"] or said[0] != said[1]
    )


_PICTURES = ("flagged", "not_pictured")
_CORRECTIONS = (
    Correction(
        2,
        "Files that were not read",
        ("counts", "problems", "audit.findings", "verification.findings:reading_problem", *_PICTURES),
        _reads_more,
    ),
    Correction(
        2,
        "What counts as a call in a trace",
        ("counts", "problems", "verification.findings:reading_problem"),
        _counts_calls_otherwise,
    ),
    Correction(2, "Messages in log records", ("counts", "problems", "audit.findings"), _had_unread_logs),
    Correction(2, "The requests of traces", ("flagged",), _of_reworded_requests),
    Correction(
        2,
        "The pictures of findings",
        _PICTURES,
        lambda was, now: _found(was) != _found(now) or _drew_on_later_knowledge(was, now),
    ),
    Correction(2, "The verdict on an export", ("verification.verdict",), _is_a_whole_copy),
    Correction(2, "What an export's own hash covers", ("verification.checked", *_PICTURES), _is_a_copy),
    Correction(
        2,
        "What follows from one change",
        ("verification.findings", "verification.affected", "verification.broken_at"),
        _counted_consequences,
    ),
    Correction(
        2,
        "A snapshot that was cut off",
        ("counts.snapshot", "problems", "verification.findings:reading_problem"),
        _was_cut_off,
    ),
    Correction(
        2,
        "Findings that seeds or a reviewer's links explain",
        tuple(
            f"audit.findings:{kind}"
            for kind in ("inconsistent_decisions", "cycle", "missing_evidence", "evidence_after_decision")
        ),
    ),
    Correction(
        2,
        "What the files can answer, and what is not covered",
        ("coverage", "verification.not_covered", "audit.not_checked"),
    ),
)
_ADDED = {2: ("verification.unverifiable", "verification.tally", "audit.notes", "audit.rules", "analyses")}


def corrections_between(version: int, was: Any, now: Any) -> list[Correction]:
    """Those that can explain a difference between a report of that version and today's results."""
    return [each for each in _CORRECTIONS if each.since > version and each.applies(was, now)]


def drop_additions(version: int, results: Any) -> None:
    """What a report of that version did not hold at all."""
    for path in (path for since, paths in _ADDED.items() if since > version for path in paths):
        _take(results, path)
    for problem in results.get("problems", ()) if version < 2 else ():
        del problem["stands_for"]
