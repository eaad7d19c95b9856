"""What one version of a log has that the one before it did not."""

from collections.abc import Iterable

from msgspec import Struct

from explorer.model import Case, Finding, Ref
from .kinship import Matcher, Outline
from .recognition import ReviewedRecord, see


class Inventory(Struct, frozen=True):
    """Enough of a version to compare the next with. It holds no value of any record."""

    decisions: list[ReviewedRecord]
    findings: list[tuple[str, str | None, str | None, str]]


class News(Struct, frozen=True):
    added: list[Ref]
    changed: dict[Ref, Ref]
    """Each with its name in the earlier version."""
    removed: list[Ref]
    findings: list[Finding]


def _key(finding: Finding) -> tuple[str, str | None, str | None, str]:
    """Messages hold line numbers and counts, which move as a log grows."""
    about = finding.rule or finding.argument or ("" if finding.node else finding.subject)
    return finding.kind, finding.graph, finding.node, str(about)


def inventory_of(case: Case, findings: Iterable[Finding]) -> Inventory:
    decisions = [see(case, Ref(graph.id, node.id)) for graph, node in case.decisions()]
    return Inventory(decisions, list(map(_key, findings)))


def news_since(
    earlier: Inventory, outlines: Iterable[Outline], matcher: Matcher, findings: Iterable[Finding]
) -> News:
    case, changed, removed = matcher.case, {}, []
    within = {key: likeness.recordings for key, likeness in matcher.likenesses(outlines).items()}
    moved: dict[Ref, Ref] = {}
    fates = [(was.ref, *matcher.find(was, within.get(was.key, ()))) for was in earlier.decisions]
    for was, fate, now in sorted(fates, key=lambda each: each[1] != "same"):
        if now is None or now in moved:
            removed.append(was)
            continue
        moved[now] = was
        if fate == "changed":
            changed[now] = was
    known = set(earlier.findings)

    def is_new(finding: Finding) -> bool:
        kind, graph, node, about = _key(finding)
        if finding.ref and case.has(finding.ref) and case.node(finding.ref).is_decision:
            return finding.ref not in moved or (kind, *moved[finding.ref], about) not in known
        return (kind, graph, node, about) not in known

    refs = (Ref(graph.id, node.id) for graph, node in case.decisions())
    return News([ref for ref in refs if ref not in moved], changed, removed, list(filter(is_new, findings)))
