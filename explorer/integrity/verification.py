"""The verdict on a case, with every finding, what was checked and what was not.

- broken: any hash, link or checkpointed part in any file does not hold.
- matches_checkpoint: nothing that the checkpoint holds has changed. The case may have grown.
- self_consistent: the hashes in the files agree with the files. Whoever can edit them can rehash them.
- no_chain: there was nothing to check.
"""

import os
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from explorer.formats.exported_case import check_exports
from explorer.formats.kinds import KINDS
from explorer.model import Case, Finding, Inspection, Locator, Ref, Standing
from explorer.phrases import count
from .checkpoint import Checkpoint, read_checkpoint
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
"""Each verdict's name and meaning, as the terminal, the page and the report word them."""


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
    checked: list[str]
    not_covered: list[str]
    affected: list[Affected]


def verify_chain(case: Case, checkpoint: str | os.PathLike[str] | None = None) -> Verification:
    """Check every hash in the case's files and, given the path of a checkpoint, what changed since."""
    return examine(case, None if checkpoint is None else read_checkpoint(checkpoint))[0]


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
    verdict: Verdict = "self_consistent" if inspection.checked else "no_chain"
    if broken_at is not None or checkpoint:
        verdict = "matches_checkpoint" if broken_at is None else "broken"
    limits = _limits_of_checkpoint(inspection) if checkpoint else _limits_of_hashes(inspection)
    limits.append("Whether what was recorded is true and complete, and who recorded it.")
    affected = list(_affected(case, inspection.standings))
    result = Verification(verdict, broken_at, findings, inspection.checked, limits, affected)
    return result, inspection.standings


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
    if case.snapshots:
        limits.append(f"No hash covers the {count(len(case.snapshots), 'snapshot')}.")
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
