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

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from explorer.errors import ArgumentError
from explorer.formats.kinds import KINDS
from explorer.formats.loader import read_case
from explorer.inputs.files import inputs_of
from explorer.model import Case, Finding, Inspection, Locator, Ref, Standing
from explorer.phrases import clip, listing
from explorer.statements import NotDone, Statement, stated
from .checkpoint import Checkpoint, read_checkpoint
from .exported import check_exports
from .ownership import check_belongs
from .signatures import GivenPath, signer_of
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
_UNSIGNED = "signature_not_accepted"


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
    tally: list[Statement] = []
    """The breaks, what they touch and the other findings, counted."""
    signed_by: str | UnsetType | None = UNSET
    """Who signed the checkpoint, where signers were given."""

    @property
    def wording(self) -> tuple[str, str]:
        """The verdict's name and meaning, as the terminal, the page and the report give them."""
        if self.verdict == "no_chain" and self.unverifiable:
            files = listing(self.unverifiable, 3)
            return "Not verified", f"The hashes in {files} cannot be checked there. Verify the original log."
        if [finding.kind for finding in self.findings if finding.breaks] == ["foreign_checkpoint"]:
            return "Nothing matches the checkpoint", self.findings[0].message
        if self.findings and self.findings[0].kind == _UNSIGNED:
            return "The checkpoint cannot be trusted", "The files were not compared with it."
        return VERDICTS[self.verdict]


GivenCheckpoint = Checkpoint | str | os.PathLike[str] | None


def verify_chain(
    case: Case, checkpoint: GivenCheckpoint = None, *, signers: GivenPath | None = None
) -> Verification:
    """Check every hash in the case's files and, given the path of a checkpoint, what changed since.

    With a file of allowed `signers`, a checkpoint that none of them signed is a break, and is not used.
    """
    if signers is None:
        return examine(*with_checkpoint(case, checkpoint))[0]
    if checkpoint is None or isinstance(checkpoint, Checkpoint):
        raise ArgumentError("Signers are those of a checkpoint. Name its file too (--checkpoint).")
    name, signed = os.fspath(checkpoint), signer_of(checkpoint, signers)
    if signed.fault is None:
        return replace(verify_chain(case, checkpoint), signed_by=signed.by)
    result, fault = verify_chain(case), Finding(_UNSIGNED, name, signed.fault, name, breaks=True)
    return replace(
        result,
        verdict="broken",
        broken_at=name,
        findings=[fault, *result.findings],
        tally=[signed.fault, *result.tally],
        signed_by=None,
    )


def with_checkpoint(case: Case, given: GivenCheckpoint) -> tuple[Case, Checkpoint | None]:
    """One in a file must be of this case, whose tables are then read under the checkpoint's columns."""
    if given is None or isinstance(given, Checkpoint):
        return case, given
    checkpoint = read_checkpoint(given)
    check_belongs(case, checkpoint, os.fspath(given))
    if checkpoint.columns and checkpoint.columns != case.columns:
        case = read_case(inputs_of(case), columns=checkpoint.columns)
    return case, checkpoint


def examine(case: Case, checkpoint: Checkpoint | None) -> tuple[Verification, dict[Ref, Standing]]:
    """The verification, and the standing of each node that any check says something about."""
    case.confirm_files()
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
    limits.append(stated("truth_not_covered"))
    affected = list(_affected(case, inspection.standings))
    unverifiable, tally = list(dict.fromkeys(inspection.unverifiable)), list(_tally(case, findings, affected))
    result = Verification(
        verdict, broken_at, findings, inspection.checked, limits, affected, unverifiable, tally
    )
    return result, inspection.standings


def _tally(case: Case, findings: Sequence[Finding], affected: Sequence[Affected]) -> Iterator[Statement]:
    kinds = Counter("break" if finding.breaks else finding.kind for finding in findings)
    breaks = kinds.pop("break", 0)
    if breaks and findings[0].kind != "foreign_checkpoint":
        yield stated("tally_of_breaks", number=breaks, first=_located(findings[0].subject, findings[0].graph))
    if affected:
        yield from _tally_of_affected(case, affected)
    if grown := kinds.pop("growth", 0):
        yield stated("tally_of_growth", number=grown)
    unlisted = sum(problem.stands_for - 1 for problem in case.problems if not problem.harmless)
    if others := kinds.total() + unlisted:
        yield stated("tally_of_others" if breaks or grown else "tally_of_findings", number=others)


def _tally_of_affected(case: Case, affected: Sequence[Affected]) -> Iterator[Statement]:
    """That no other decision rests on an altered record is said only where the files would show one."""
    altered: dict[str, list[str]] = {}
    for record in affected:
        if record.altered:
            altered.setdefault(record.graph, []).append(record.node)
    listed = {(record.graph, record.node) for record in affected}
    further: list[str] = []
    is_known = True
    for name, nodes in altered.items():
        graph = case.graphs[name]
        unlisted = {*graph.resting_on(nodes), *graph.relying_on(nodes)}
        in_order = graph.contents.recorded(sorted(unlisted, key=graph.position.__getitem__))
        further += [_located(node, name) for node in in_order if (name, node) not in listed]
        is_known = is_known and graph.shows_cause and all(map(graph.records_impact, nodes))
    resting = [_located(record.node, record.graph) for record in affected if not record.altered]
    if not resting:
        code = "tally_of_altered" if is_known and not further else "tally_of_altered_alone"
    elif all(case.graphs[name].shows_cause for name in altered):
        code = "tally_of_affected"
    else:
        code = "tally_of_following"
    yield stated(code, altered=len(affected) - len(resting), number=len(resting), resting=resting)
    if further:
        yield stated("tally_of_also_resting", resting=further)
    if not is_known:
        yield stated("tally_without_causes")


def _located(node: str, graph: str | None) -> str:
    return stated("node_in_graph", node=clip(node, 120), graph=clip(graph, 60)) if graph else clip(node, 120)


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
        message = stated("node_tombstoned", node=stone.node, tombstone=stone.statement)
        inspection.report(ref, "tombstone", stone.node, message, stone.file, stone.line)


def _limits_of_hashes(inspection: Inspection) -> NotDone:
    case = inspection.case
    if not inspection.checked:
        return [*inspection.not_covered, stated("no_edit_covered")]
    limits = [stated("rewrite_not_covered"), stated("truncation_not_covered"), *inspection.not_covered]
    if bare := sum(Ref(graph.id, node.id) not in inspection.standings for graph, node in case.decisions()):
        limits.append(stated("decisions_unhashed", number=bare, total=case.decision_count))
    # A snapshot inside an export is no file of its own, and the export's hash covers it.
    if loose := sum(snapshot.file in case.file_named for snapshot in case.snapshots):
        limits.append(stated("snapshots_unhashed", number=loose))
    if unread := sum(file.format is None for file in case.files):
        limits.append(stated("unread_files_unhashed", number=unread))
    return limits


def _limits_of_checkpoint(inspection: Inspection) -> NotDone:
    limits = [stated("earlier_change_not_covered"), stated("checkpoint_not_covered")]
    if changed := sum(finding.kind == "unread_file_changed" for finding in inspection.findings):
        limits.append(stated("unread_changes_not_covered", number=changed))
    if tables := [finding.file for finding in inspection.findings if finding.kind == "partly_compared"]:
        limits.append(stated("rest_of_tables_not_covered", files=tables))
    if grown := sum(finding.kind == "growth" for finding in inspection.findings):
        limits += [stated("growth_not_covered", number=grown), *inspection.not_covered]
    return limits
