"""The verdict on a case, with every finding, what was checked and what was not.

- broken: any hash, link or checkpointed part in any file does not hold.
- matches_checkpoint: nothing that the checkpoint holds has changed. The case may have grown.
- self_consistent: the hashes in the files agree with the files. Whoever can edit them can rehash them.
- no_chain: there was nothing to check, or there are hashes that cannot be checked in these files.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from explorer.formats.kinds import KINDS
from explorer.formats.loader import read_case
from explorer.inputs.files import inputs_of
from explorer.model import Case, Finding, Inspection, Locator, Ref, Standing
from explorer.phrases import clip, count, listing
from explorer.statements import NotDone, Statement
from .checkpoint import Checkpoint, read_checkpoint
from .exported import check_exports
from .ownership import check_belongs
from .since_checkpoint import check_since

Verdict = Literal["broken", "self_consistent", "matches_checkpoint", "no_chain"]

VERDICTS: dict[Verdict, tuple[str, str]] = {
    "broken": ("Broken", "The files do not agree with the hashes that were taken of them."),
    "self_consistent": (
        "Self-consistent",
        "The hashes in the files agree with the files. That does not show that nobody rewrote both.",
    ),
    "matches_checkpoint": ("Matches the checkpoint", "Nothing that the checkpoint holds has changed."),
    "no_chain": ("No chain", "The files have no hashes to check, so an edit would leave no trace."),
}


class Affected(Struct, frozen=True):
    graph: str
    node: str
    altered: bool
    """False for a decision that only rests on an altered record."""


class Verification(Struct, frozen=True):
    verdict: Verdict
    broken_at: str | None
    """The subject of the first break."""
    findings: list[Finding]
    """Breaks first."""
    checked: list[Statement]
    not_covered: NotDone
    affected: list[Affected]
    unverifiable: list[str] = []
    """Files with hashes that cannot be checked in them."""
    tally: list[str] = []
    """The breaks, what they touch and the other findings, counted in sentences."""

    @property
    def wording(self) -> tuple[str, str]:
        """The verdict's name and meaning, as the terminal, the page and the report give them."""
        if self.verdict == "no_chain" and self.unverifiable:
            files = listing(self.unverifiable, 3)
            return "Not verified", f"The hashes in {files} cannot be checked there. Verify the original log."
        if [finding.kind for finding in self.findings if finding.breaks] == ["foreign_checkpoint"]:
            return "Nothing matches the checkpoint", self.findings[0].message
        return VERDICTS[self.verdict]


def verify_chain(case: Case, checkpoint: str | os.PathLike[str] | None = None) -> Verification:
    """Check every hash in the case's files and, given the path of a checkpoint, what changed since."""
    if checkpoint is None:
        return examine(case, None)[0]
    check_belongs(case, kept := read_checkpoint(checkpoint), os.fspath(checkpoint))
    if kept.columns and kept.columns != case.columns:
        # Its rows are named by the checkpoint's columns.
        case = read_case(inputs_of(case), columns=kept.columns)
    return examine(case, kept)[0]


def examine(case: Case, checkpoint: Checkpoint | None) -> tuple[Verification, dict[Ref, Standing]]:
    """The verification, and the standing of each node that any check says something about."""
    inspection = Inspection(case, Locator(case))
    for kind in KINDS:
        kind.verify(inspection)
    check_exports(inspection)
    _report_unread(inspection)
    _report_tombstones(inspection)
    if checkpoint:
        check_since(inspection, checkpoint)

    findings = sorted(inspection.findings, key=lambda finding: not finding.breaks)
    broken_at = findings[0].subject if findings and findings[0].breaks else None
    verdict: Verdict = "self_consistent" if inspection.checked and not inspection.unverifiable else "no_chain"
    if broken_at is not None or checkpoint:
        verdict = "matches_checkpoint" if broken_at is None else "broken"
    limits = _limits_of_checkpoint(inspection) if checkpoint else _limits_of_hashes(inspection)
    limits.append("Whether what was recorded is true and complete, and who recorded it.")
    affected = list(_affected(case, inspection.standings))
    unverifiable, tally = list(dict.fromkeys(inspection.unverifiable)), list(_tally(case, findings, affected))
    result = Verification(
        verdict, broken_at, findings, inspection.checked, limits, affected, unverifiable, tally
    )
    return result, inspection.standings


def _tally(case: Case, findings: Sequence[Finding], affected: Sequence[Affected]) -> Iterator[str]:
    kinds = Counter("break" if finding.breaks else finding.kind for finding in findings)
    if (breaks := kinds.pop("break", 0)) and findings[0].kind != "foreign_checkpoint":
        graph = f" in {clip(findings[0].graph, 60)}" if findings[0].graph else ""
        yield f"{count(breaks, 'break')}, the first at {clip(findings[0].subject, 120)}{graph}."
    if affected:
        resting = [f"{clip(a.node, 60)} in {clip(a.graph, 60)}" for a in affected if not a.altered]
        altered = f"{count(len(affected) - len(resting), 'record')} altered"
        yield (
            f"{altered}, and {count(len(resting), 'decision')} resting on that: {listing(resting)}."
            if resting
            else f"{altered}. No other decision rests on that."
        )
    if grown := kinds.pop("growth", 0):
        yield f"Added since, and not covered by it: {count(grown, 'part')}."
    unlisted = sum(problem.stands_for - 1 for problem in case.problems if not problem.harmless)
    if others := kinds.total() + unlisted:
        yield f"{count(others, 'other finding' if breaks or grown else 'finding')} to look at."


def _affected(case: Case, standings: Mapping[Ref, Standing]) -> Iterator[Affected]:
    altered: dict[str, set[str]] = {}
    for ref, standing in standings.items():
        if standing.state == "altered":
            altered.setdefault(ref.graph, set()).add(ref.node)
    for name, nodes in altered.items():
        graph = case.graphs[name]
        for node in sorted(nodes | graph.resting_on(nodes), key=graph.position.__getitem__):
            if node in nodes or graph.nodes[node].is_decision:
                yield Affected(name, node, node in nodes)


def _report_unread(inspection: Inspection) -> None:
    """What a reader had to skip was not checked either, and may be where the change is."""
    reported = {finding.file for finding in inspection.findings if finding.kind == "unreadable_file"}
    for problem in inspection.case.problems:
        if not problem.harmless and problem.file not in reported:
            inspection.report(
                None, "reading_problem", problem.file, problem.message, problem.file, problem.line
            )
    inspection.findings += [
        inspection.locator.located(finding)
        for finding in inspection.case.findings
        if finding.kind in ("repeated_id", "id_mismatch")
    ]


def _report_tombstones(inspection: Inspection) -> None:
    for stone in inspection.case.tombstones:
        ref = inspection.locator.in_recording(stone.recording, stone.graph, stone.node)
        message = f"{stone.node!r} was {stone}."
        inspection.report(ref, "tombstone", stone.node, message, stone.file, stone.line)


def _limits_of_hashes(inspection: Inspection) -> list[str]:
    case = inspection.case
    if not inspection.checked:
        return [
            *inspection.not_covered,
            "Any edit, removal or addition. Take a checkpoint to see later ones.",
        ]
    limits = [
        "A rewrite with new hashes: there is no secret or signature. "
        "Only a checkpoint kept elsewhere shows it.",
        "The loss of the newest records, which leaves a shorter chain that still holds.",
        *inspection.not_covered,
    ]
    if bare := sum(Ref(graph.id, node.id) not in inspection.standings for graph, node in case.decisions()):
        limits.append(f"No hash covers {bare:,} of {count(case.decision_count, 'decision')}.")
    # A snapshot inside an export is no file of its own, and the export's hash covers it.
    if loose := sum(snapshot.file in case.contents for snapshot in case.snapshots):
        limits.append(f"No hash covers the {count(loose, 'snapshot')}.")
    if unread := sum(file.format is None for file in case.files):
        limits.append(f"No hash covers the {count(unread, 'file')} that could not be recognised.")
    return limits


def _limits_of_checkpoint(inspection: Inspection) -> list[str]:
    limits = [
        "Any change that was made before the checkpoint was taken, unless a hash in the files shows it.",
        "The checkpoint itself: it proves something only if whoever writes the files cannot replace it.",
    ]
    if changed := sum(finding.kind == "unread_file_changed" for finding in inspection.findings):
        limits.append(f"What changed inside {count(changed, 'file')} that held no records at the checkpoint.")
    if grown := sum(finding.kind == "growth" for finding in inspection.findings):
        limits.append(
            f"What was added since the checkpoint ({count(grown, 'part')}). Honest and planted additions "
            "look the same. Take a new checkpoint once you have reviewed them."
        )
        limits += inspection.not_covered
    return limits
