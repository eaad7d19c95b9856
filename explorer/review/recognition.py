"""Finds a record again in another version of its log, by what it says.

A record is *the same* if its fields are, under whatever id or file name. It has *changed* if its id is
still there with other fields. An id that is only a row's place shows nothing, so such a record is *gone*.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec
from msgspec import Struct

from explorer.inputs.parts import canonical
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Node, Ref

Fate = Literal["same", "changed", "gone"]
Kinship = Literal["same log", "in doubt", "unrelated"]
_NO_CONTENT = ("node_id", "graph_id", "state_hash", "chain", "schema_version")
"""Its name, and the hashes that move when an earlier record does."""
_ANCHORS = 24


class Seen(Struct, frozen=True):
    """A record as it stood in one version."""

    graph: str
    node: str
    lasting_graph: str
    lasting_node: str
    is_named_after_file: bool
    digest: str
    time: str | None
    has_own_id: bool
    fields: str | None = None
    """As JSON. Kept only of a record that a reviewer wrote about."""

    @property
    def ref(self) -> Ref:
        return Ref(self.graph, self.node)


def fields_of(graph: Graph, node: Node) -> dict[str, Any]:
    """What a reviewer sees of a node, with nothing that depends on its file's name or its place there."""
    fields = graph.content(node)
    kept = {key: value for key, value in fields.items() if value is not None and key not in _NO_CONTENT}
    return dict(msgspec.to_builtins(kept, enc_hook=str, str_keys=True))


def see(case: Case, ref: Ref, whole: bool = False) -> Seen:
    graph = case.graphs[ref.graph]
    node = graph.node(ref.node)
    text, time = canonical(fields_of(graph, node)), node.timestamp
    return Seen(
        *ref,
        lasting_graph=graph.lasting_id,
        lasting_node=ref.node.removeprefix(graph.id_prefix),
        is_named_after_file=_is_named_after_file(graph),
        digest=hashlib.sha256(text.encode()).hexdigest()[:32],
        time=time.isoformat() if time else None,
        has_own_id=not graph.ids_are_places,
        fields=text if whole else None,
    )


def _is_named_after_file(graph: Graph) -> bool:
    path = PurePosixPath(graph.recording)
    return f"{path.name}.".startswith(f"{graph.recorded_id}.")


def anchors_of(case: Case) -> list[Seen]:
    """Records by which another version is known: the last of each file, which outlast a rotation, and others
    spread over all."""
    graphs = list(case.graphs.values())
    last = list({graph.recording: graph for graph in graphs}.values())
    picked = list(dict.fromkeys([*_spread(graphs, _ANCHORS), *_spread(last, _ANCHORS), *graphs[-_ANCHORS:]]))
    each = max(2 * _ANCHORS // max(len(picked), 1), 2)
    refs = [Ref(graph.id, node) for graph in picked for node in _spread(graph.decision_ids, each)]
    refs += [Ref(graph.id, node) for graph in graphs[-1:] for node in graph.decision_ids[-_ANCHORS:]]
    return [see(case, ref) for ref in dict.fromkeys(refs)]


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    """With the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[number * (len(items) - 1) // (most - 1)] for number in range(most)]


class Finder:
    """Looks in one case for the records of its other versions."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._seen: dict[Ref, Seen] = {}

    @cached_property
    def _graphs(self) -> dict[str | None, list[Graph]]:
        graphs: dict[str | None, list[Graph]] = {None: []}
        for graph in self._case.graphs.values():
            graphs.setdefault(graph.lasting_id, []).append(graph)
            if _is_named_after_file(graph):
                graphs[None].append(graph)
        return graphs

    @cached_property
    def _unnamed(self) -> dict[tuple[str, str], list[Ref]]:
        """By id and digest, so that thousands of files that all have a `call_1` are told apart at once."""
        index: dict[tuple[str, str], list[Ref]] = {}
        rows = (Ref(graph.id, node) for graph in self._graphs[None] for node in graph.decision_ids)
        for ref in islice(rows, LIMITS.decisions_at_once):
            now = self.now(ref)
            index.setdefault((now.lasting_node if now.has_own_id else "", now.digest), []).append(ref)
        return index

    def now(self, ref: Ref) -> Seen:
        if ref not in self._seen:
            self._seen[ref] = see(self._case, ref)
        return self._seen[ref]

    def find(self, was: Seen, is_kin: bool = True) -> tuple[Fate, Ref | None]:
        """Without `is_kin`, its version shares nothing with this one, which may use its id anew."""
        graphs = self._graphs.get(was.lasting_graph, [])
        if was.is_named_after_file and len(self._graphs[None]) <= _ANCHORS:
            graphs = list(dict.fromkeys([*graphs, *self._graphs[None]]))
        named = ((graph, prefix + was.lasting_node) for graph in graphs for prefix in {graph.id_prefix, ""})
        namesakes = [self.now(Ref(graph.id, node)) for graph, node in named if graph.has(node)]
        same = [each.ref for each in namesakes if each.digest == was.digest]
        if (
            not same
            and was.is_named_after_file
            and (not was.has_own_id or len(self._graphs[None]) > _ANCHORS)
        ):
            same = self._unnamed.get((was.lasting_node if was.has_own_id else "", was.digest), [])
        if same:
            ref = was.ref if was.ref in same else same[0] if len(same) == 1 else None
            return ("same", ref) if ref else ("gone", None)
        at_its_time = [each for each in namesakes if was.time and each.time == was.time]
        altered = at_its_time or (namesakes if is_kin and self._is_alone(was, namesakes) else [])
        return ("changed", altered[0].ref) if was.has_own_id and len(altered) == 1 else ("gone", None)

    def _is_alone(self, was: Seen, namesakes: list[Seen]) -> bool:
        """Whether the one record with its id is in its graph, and not in a neighbouring file's."""
        return len(namesakes) == 1 and (
            namesakes[0].lasting_graph == was.lasting_graph or len(self._graphs[None]) == 1
        )

    def kinship(self, anchors: Sequence[Seen]) -> Kinship:
        """Records that share a time to the letter are no coincidence. Undated ones may be."""
        fates = [(self.find(anchor)[0], anchor) for anchor in anchors]
        shared = [anchor for fate, anchor in fates if fate == "same"]
        changed = sum(fate == "changed" for fate, _ in fates)
        if not shared:
            return "unrelated"
        if any(anchor.time for anchor in shared):
            return "same log" if len(shared) >= changed else "in doubt"
        return "same log" if 2 * len(shared) > len(anchors) else "in doubt"


def changed_fields(was: dict[str, Any], now: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each field that differs, by its path, with both values."""
    before, after = dict(_leaves(was.items())), dict(_leaves(now.items()))
    pairs = ((path, before.get(path), after.get(path)) for path in before | after)
    return [(path, a, b) for path, a, b in pairs if canonical(a) != canonical(b)]


def _leaves(items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for path, value in items:
        if isinstance(value, dict) and value:
            yield from _leaves((f"{path}.{key}", inner) for key, inner in value.items())
        else:
            yield path, value
