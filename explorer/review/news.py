"""What one version of a log has that the one before it did not."""

import hashlib
import zlib
from collections.abc import Container, Iterable, Iterator

import msgspec
from msgspec import Struct

from explorer.model import Case, Finding, Graph, Ref, each_graph
from .kinship import Matcher, Outline
from .recognition import ReviewedRecord, see


class PackedRun(Struct, frozen=True, array_like=True):
    """The decisions of one run of a large case. They are unpacked only if the run has changed."""

    digest: str
    decisions: bytes


class Inventory(Struct, frozen=True):
    """Enough of a version to compare the next with. It holds no value of any record."""

    decisions: list[ReviewedRecord]
    findings: list[tuple[str, str | None, str | None, str]]
    runs: dict[str, PackedRun] = {}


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
    held = (graph for graph in case.graphs.values() if not graph.is_stored)
    decisions = [record for graph in held for record in _seen(case, graph)]
    return Inventory(decisions, list(map(_key, findings)), dict(_packed_runs(case)))


def _seen(case: Case, graph: Graph) -> list[ReviewedRecord]:
    return [see(case, Ref(graph.id, node.id)) for node in graph.decisions]


def _packed_runs(case: Case) -> Iterator[tuple[str, PackedRun]]:
    stored = (graph for graph in case.graphs.values() if graph.is_stored)
    return ((graph.id, run) for graph, run in each_graph(case, stored, _packed))


def _packed(case: Case, graph: Graph) -> PackedRun:
    decisions = msgspec.json.encode(_seen(case, graph))
    return PackedRun(hashlib.sha256(decisions).hexdigest(), zlib.compress(decisions, 1))


def _decisions_in(earlier: Inventory, unchanged: Container[str]) -> Iterator[ReviewedRecord]:
    yield from earlier.decisions
    for name, run in earlier.runs.items():
        if name not in unchanged:
            yield from msgspec.json.decode(zlib.decompress(run.decisions), type=list[ReviewedRecord])


def news_since(
    earlier: Inventory, outlines: Iterable[Outline], matcher: Matcher, findings: Iterable[Finding]
) -> News:
    case, changed, removed = matcher.case, {}, []
    within = {key: likeness.recordings for key, likeness in matcher.likenesses(outlines).items()}
    moved: dict[Ref, Ref] = {}
    digests = {name: run.digest for name, run in earlier.runs.items()}
    unchanged = {name for name, run in _packed_runs(case) if digests.get(name) == run.digest}
    compared = _decisions_in(earlier, unchanged)
    fates = [(was.ref, *matcher.find(was, within.get(was.key, ()))) for was in compared]
    for was, fate, now in sorted(fates, key=lambda each: each[1] != "same"):
        if now is None or now in moved or now.graph in unchanged:
            removed.append(was)
            continue
        moved[now] = was
        if fate == "changed":
            changed[now] = was
    known = set(earlier.findings)

    def is_new(finding: Finding) -> bool:
        kind, graph, node, about = _key(finding)
        if graph in unchanged:
            return (kind, graph, node, about) not in known
        if finding.ref and case.has(finding.ref) and case.node(finding.ref).is_decision:
            return finding.ref not in moved or (kind, *moved[finding.ref], about) not in known
        return (kind, graph, node, about) not in known

    others = case.only(graph for graph in case.graphs.values() if graph.id not in unchanged)
    refs = (Ref(graph.id, node.id) for graph, node in others.decisions())
    return News([ref for ref in refs if ref not in moved], changed, removed, list(filter(is_new, findings)))
