"""From a place in a file to the nodes that were read from it."""

from functools import cached_property

from msgspec.structs import replace

from .cache import per_case
from .case import Case, Tombstone
from .findings import Finding
from .graph import FilePart, Graph
from .nodes import Ref


class Locator:
    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def _nodes(self) -> dict[tuple[str, str, int | None], list[Ref]]:
        """By file, id and line, and with None for any line."""
        nodes: dict[tuple[str, str, int | None], list[Ref]] = {}
        for graph in (graph for graph in self.case.light_graphs() if graph.columnar is None):
            for node in graph.nodes.values():
                if not node.outside:
                    for line in {node.line, None}:
                        nodes.setdefault((node.file, node.id, line), []).append(Ref(graph.id, node.id))
        return nodes

    @cached_property
    def _graphs(self) -> dict[tuple[str, str], str]:
        return {(graph.recording, graph.recorded_id): graph.id for graph in self.case.graphs.values()}

    @cached_property
    def _tables(self) -> dict[str, Graph]:
        return {graph.recording: graph for graph in self.case.graphs.values() if graph.columnar is not None}

    def in_recording(self, recording: str, graph: str, node: str) -> Ref | None:
        """The node that a recording knows under these ids."""
        name = self._graphs.get((recording, graph))
        return Ref(name, node) if name is not None and node in self.case.graphs[name].nodes else None

    @cached_property
    def _parts(self) -> dict[FilePart, list[Ref]]:
        built: dict[FilePart, list[Ref]] = {}
        for graph in self.case.light_graphs():
            for part, node in graph.sources():
                built.setdefault(part, []).append(Ref(graph.id, node))
        return built

    def built_from(self, file: str, line: int | None, subject: str, group: str | None = None) -> list[Ref]:
        """The nodes that come from the part of that id, in that graph or group. No namesake is picked."""
        if group is not None and (ref := self.in_recording(file, group, subject)):
            return [ref]
        if (table := self._tables.get(file)) and table.has(subject):
            return [Ref(table.id, subject)]
        for spelling in (subject, subject.lower().removeprefix("0x")):
            if refs := self._parts.get(FilePart(file, spelling)):
                return refs if len({ref.graph for ref in refs}) == 1 else []
        if refs := self._parts.get(FilePart(file, None, group)):
            return refs
        refs = self._nodes.get((file, subject, line)) or self._nodes.get((file, subject, None), [])
        return refs if len(refs) == 1 else []

    def find(self, file: str, line: int | None, subject: str, group: str | None = None) -> Ref | None:
        return next(iter(self.built_from(file, line, subject, group)), None)

    def located(self, finding: Finding, breaks: bool = False) -> Finding:
        graph, node = self.find(finding.file, finding.line, finding.subject) or (None, None)
        return replace(finding, graph=graph, node=node, breaks=breaks)


@per_case
def tombstoned(case: Case) -> dict[Ref, Tombstone]:
    """The first tombstone of each decision that has one."""
    locator = Locator(case)
    return {
        ref: stone
        for stone in reversed(case.tombstones)
        if (ref := locator.in_recording(stone.recording, stone.graph, stone.node))
    }
