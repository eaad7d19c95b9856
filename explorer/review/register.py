"""The register: each finding of an audit with the status that reviewers gave it, and like ones together."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, structs

from explorer.errors import ArgumentError
from explorer.model import Case, Finding, Ref, gravity
from explorer.phrases import count
from explorer.rules.audit import title_of_kind
from .entries import Entry, FindingAct, Review, Status
from .finding_ids import Ground, ground_of, is_unchanged, stem_of
from .overlay import standing

STATUSES: tuple[Status, ...] = get_args(Status)
SETTLED = ("dismissed", "fixed")
"""These do not fail an audit."""
Lapse = Literal["changed", "returned"]
LAPSES: dict[Lapse, str] = {
    "changed": "open again, because its record has changed",
    "returned": "open again, because this version of the log has it",
}


class Settlement(Struct, frozen=True, omit_defaults=True):
    """The latest entry about a finding."""

    entry: int
    """Its place among the review's entries."""
    lapse: Lapse | None = None
    """Why its status no longer holds."""


Settlements = Mapping[int, Settlement]
"""By the finding's place in the audit."""


def settlements_in(case: Case, findings: Sequence[Finding], review: Review) -> dict[int, Settlement]:
    said = _grounds_in(review.entries)
    namesakes: dict[str, list[int]] = {}
    for place, finding in enumerate(findings) if said else ():
        if stem_of(finding.id) in said:
            namesakes.setdefault(stem_of(finding.id), []).append(place)
    found = {}
    for stem, places in namesakes.items():
        by_id = {findings[place].id: place for place in places}
        for number, ground in said[stem]:
            own = by_id.get(ground.id)
            if own is not None and is_unchanged(case, findings[own], ground):
                same = [own]
            else:
                # Its number among its namesakes moves when one comes before it.
                same = [place for place in places if is_unchanged(case, findings[place], ground)]
            if len(same) == 1:
                has_returned = _has_returned(case, findings[same[0]], review.entries[number], review)
                found[same[0]] = Settlement(number, "returned" if has_returned else None)
            elif own is not None and not same and own not in found:
                found[own] = Settlement(number, "changed")
    return found


def _grounds_in(entries: Sequence[Entry]) -> dict[str, list[tuple[int, Ground]]]:
    """By the stem of their ids, each with the place of its entry."""
    counting = {entry.hash for entry in standing(entries)}
    said: dict[str, list[tuple[int, Ground]]] = {}
    for number, entry in enumerate(entries):
        if isinstance(entry.act, FindingAct) and entry.hash in counting:
            for ground in entry.act.findings:
                said.setdefault(stem_of(ground.id), []).append((number, ground))
    return said


def _has_returned(case: Case, finding: Finding, entry: Entry, review: Review) -> bool:
    """What an agent did stays in its log for good, and gives a new finding if it does it again."""
    if act_of(entry).status != "fixed":
        return False
    if entry.written_on is None:
        return review.superseded_at is not None and entry.time <= review.superseded_at
    graph = case.graphs.get(finding.graph or "")
    return not (graph and graph.run)


def act_of(entry: Entry) -> FindingAct:
    assert isinstance(entry.act, FindingAct)
    return entry.act


def with_statuses(
    findings: Sequence[Finding], entries: Sequence[Entry], settled: Settlements
) -> list[Finding]:
    registered = []
    for place, finding in enumerate(findings):
        if (settlement := settled.get(place)) is None:
            registered.append(structs.replace(finding, status="open", owner=None, note=None))
            continue
        entry = entries[settlement.entry]
        act = act_of(entry)
        status, note = act.status, act.text
        if settlement.lapse and status != "open":
            status = "open"
            note = f"It was {act.status} by {entry.reviewer}, and is {LAPSES[settlement.lapse]}. {note}"
        registered.append(
            structs.replace(finding, status=status, owner=act.owner or None, note=note.strip() or None)
        )
    return registered


def registered(case: Case, findings: Sequence[Finding], review: Review) -> list[Finding]:
    return with_statuses(findings, review.entries, settlements_in(case, findings, review))


class Group(NamedTuple):
    """Findings of one kind, rule and severity."""

    key: tuple[object, ...]
    title: str
    findings: list[Finding]

    @property
    def severity(self) -> str:
        return str(self.findings[0].severity)

    @property
    def is_own(self) -> bool:
        """Whether it comes from the reviewer's rules."""
        return bool(self.findings[0].rule or self.findings[0].rules)

    @property
    def statuses(self) -> dict[Status, int]:
        numbers = Counter(finding.status or "open" for finding in self.findings)
        return {status: numbers[status] for status in STATUSES if numbers[status]}

    @property
    def tally(self) -> str:
        return ", ".join(f"{number:,} {status}" for status, number in self.statuses.items())


def title_of(finding: Finding) -> str:
    rules = finding.rule or " and ".join(finding.rules or ())
    return f"{title_of_kind(finding.kind)}: {rules}" if rules else title_of_kind(finding.kind)


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """The gravest first. Actions that were steered are alike if one passage steered them."""
    groups: dict[tuple[object, ...], Group] = {}
    for finding in findings:
        passage = finding.quote if finding.kind == "steered_by_content" else None
        key = finding.kind, finding.rule or None, *(finding.rules or ()), finding.severity, passage
        if key not in groups:
            groups[key] = Group(key, title_of(finding), [])
        groups[key].findings.append(finding)
    return sorted(groups.values(), key=lambda group: -gravity(group.severity))


def by_remark(findings: Iterable[Finding]) -> list[tuple[tuple[object, ...], list[Finding]]]:
    """Those with one status, owner and note together, the settled ones last."""
    alike: dict[tuple[object, ...], list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.status in SETTLED):
        alike.setdefault((finding.status, finding.owner, finding.note), []).append(finding)
    return list(alike.items())


def named(findings: Sequence[Finding], ids: Iterable[str], *, with_like: bool = False) -> list[Finding]:
    """With those of their groups that are open, if `with_like`."""
    by_id = {finding.id: finding for finding in findings}
    wanted = dict.fromkeys(name.strip().lower() for name in ids)
    if unknown := [name for name in wanted if name not in by_id]:
        raise ArgumentError(
            f"There is no finding {unknown[0]!r}. `audit` lists the ids. For a "
            "rule's finding, give --rules too."
        )
    for group in grouped(findings) if with_like else ():
        if any(finding.id in wanted for finding in group.findings):
            wanted |= dict.fromkeys(str(each.id) for each in group.findings if each.status == "open")
    return [by_id[name] for name in wanted]


def shared_owner(findings: Iterable[Finding]) -> str:
    owners = {finding.owner or "" for finding in findings}
    return owners.pop() if len(owners) == 1 else ""


def settling(case: Case, findings: Sequence[Finding], status: Status, owner: str, note: str) -> FindingAct:
    """The entry that gives these findings a status."""
    if not findings:
        raise ArgumentError("Pick a finding first.")
    titles = dict.fromkeys(map(title_of, findings))
    which = findings[0].node or findings[0].subject if len(findings) == 1 else count(len(findings), "finding")
    anchors: dict[str, Ref] = {}
    for finding in findings:
        graph = case.graphs.get(finding.graph or "")
        if graph and graph.recording not in anchors and graph.decision_ids:
            is_on_node = finding.ref is not None and case.has(finding.ref)
            anchors[graph.recording] = Ref(
                graph.id, str(finding.node) if is_on_node else graph.decision_ids[0]
            )
    grounds = tuple(ground_of(case, finding) for finding in findings)
    title = f"{'; '.join(titles)} ({which})"
    return FindingAct(title, grounds, tuple(anchors.values()), status, owner.strip(), note.strip())
