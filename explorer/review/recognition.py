"""Finds a record again in another version of its log, by what it says.

A record is *the same* if its fields are, under whatever id or file name, or if its run has only gone on. It
has *changed* if its id is still there with other fields. An id that is only a row's place shows nothing, so
such a record is *gone*.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct, structs

from explorer.inputs.parts import canonical
from explorer.model import Case, Graph, Ref
from explorer.model.columns import Columns, Tabular

Fate = Literal["same", "changed", "gone"]
REVIEW_COLUMNS = ("reviewer_verdict", "reviewer_notes", "reviewer_links", "reviewer_tombstone")
"""What our exports add to a record."""
_NO_CONTENT = ("node_id", "graph_id", "state_hash", "chain", "schema_version", *REVIEW_COLUMNS)
"""With its name, and the hashes that move when an earlier record does."""
_FILES_TRIED = 24


class ReviewedRecord(Struct, frozen=True, omit_defaults=True):
    """A record as it stood in one version. Ledgers store and hash this, so a new field needs a default."""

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
    recording: str | None = None
    choice: str | None = None
    stages: tuple[str | None, ...] = ()
    """The digests of `Run.stages`."""
    columns: Columns | None = None
    """For a row: its sheet, and the headings of its id and its choice."""
    twins: int = 0
    """How many other rows had the same cells."""
    alias: str | None = None
    """What a pending call is known by when its span arrives and gives it another id."""

    @property
    def ref(self) -> Ref:
        return Ref(self.graph, self.node)

    @property
    def sheet(self) -> str | None:
        return self.columns.sheet if self.columns else None

    @property
    def key(self) -> tuple[str | None, str | None]:
        """That of the outline of its recording."""
        return self.recording, self.sheet

    def continues(self, was: "ReviewedRecord") -> bool:
        return self.digest == was.digest or has_gone_on(was.stages, self.stages)


def has_gone_on(was: Sequence[str | None], now: Sequence[str | None]) -> bool:
    return bool(was) and all(then in (None, later) for then, later in zip_longest(was, now))


class Place(NamedTuple):
    fate: Fate
    ref: Ref | None


GONE = Place("gone", None)


def fields_of(case: Case, ref: Ref) -> dict[str, Any]:
    """What a reviewer sees of a node, with nothing that depends on its file's name or its place there."""
    graph = case.graphs[ref.graph]
    fields = graph.content(graph.node(ref.node))
    kept = {key: value for key, value in fields.items() if value is not None and key not in _NO_CONTENT}
    return dict(msgspec.to_builtins(kept, enc_hook=str, str_keys=True))


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def lasting_id(graph: Graph) -> str:
    return graph.run.lasting_id if graph.run else graph.recorded_id


def id_prefix(graph: Graph) -> str:
    return graph.run.id_prefix if graph.run else ""


def see(case: Case, ref: Ref) -> ReviewedRecord:
    graph = case.graphs[ref.graph]
    node = graph.node(ref.node)
    columns = graph.columnar.columns if graph.columnar else None
    stages = graph.run.stages(node) if graph.run else []
    return ReviewedRecord(
        *ref,
        lasting_graph=lasting_id(graph),
        lasting_node=ref.node.removeprefix(id_prefix(graph)),
        is_named_after_file=graph.is_named_after_file,
        digest=digest_of_text(canonical(fields_of(case, ref))),
        time=node.timestamp.isoformat() if node.timestamp else None,
        has_own_id=columns is None or columns.id is not None,
        recording=graph.recording,
        stages=tuple(stage and digest_of_text(ascii(stage))[:16] for stage in stages),
        columns=columns,
        alias=graph.run.passing_alias(node) if graph.run else None,
    )


def is_on_other_sheet(was: ReviewedRecord, table: Tabular | None) -> bool:
    """Whether the table's workbook has the record's sheet, and another one was read."""
    if was.columns is None or table is None:
        return False
    return was.columns.sheet != table.columns.sheet and was.columns.sheet in table.sheets


class Finder:
    """Looks in one case for the records of its other versions."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._seen: dict[Ref, ReviewedRecord] = {}
        self._choices: dict[Ref, str | None] = {}
        self._found: dict[tuple[ReviewedRecord, tuple[str, ...]], Place] = {}
        self._rows: dict[tuple[str, bool], dict[str, list[str]]] = {}

    @cached_property
    def _by_lasting_id(self) -> dict[str, list[Graph]]:
        graphs: dict[str, list[Graph]] = {}
        for graph in self.case.graphs.values():
            graphs.setdefault(lasting_id(graph), []).append(graph)
        return graphs

    @cached_property
    def _named_after(self) -> dict[str, Graph]:
        return {graph.recording: graph for graph in self.case.graphs.values() if graph.is_named_after_file}

    def now(self, ref: Ref) -> ReviewedRecord:
        if ref not in self._seen:
            self._seen[ref] = see(self.case, ref)
        return self._seen[ref]

    def choice_at(self, ref: Ref) -> str | None:
        if ref not in self._choices:
            self._choices[ref] = self.case.graphs[ref.graph].node(ref.node).choice
        return self._choices[ref]

    def as_reviewed(self, ref: Ref, *, with_fields: bool) -> ReviewedRecord:
        """With all that an entry needs in order to count nowhere else."""
        now, graph = self.now(ref), self.case.graphs[ref.graph]
        twins = len(self._rows_like(graph, now)) - 1 if now.columns else 0
        fields = canonical(fields_of(self.case, ref)) if with_fields else None
        return structs.replace(now, choice=self.choice_at(ref), twins=twins, fields=fields)

    def _rows_like(self, graph: Graph, was: ReviewedRecord) -> list[str]:
        table = graph.columnar
        if table is None or (was.recording and not was.columns):
            return []
        if was.columns and was.columns.choice not in (*table.other_names, *table.input_names):
            return []
        # Earlier releases noted no columns, and knew a row by the values that its cells store.
        key = graph.id, was.columns is None
        if key not in self._rows:
            rows: dict[str, list[str]] = {}
            for row, cells in zip(graph.decision_ids, table.rows_as_json(as_stored=key[1]), strict=True):
                rows.setdefault(digest_of_text(f'{{"cells":{cells}}}'), []).append(row)
            self._rows[key] = rows
        return self._rows[key].get(was.digest, [])

    def _graphs_for(self, was: ReviewedRecord, within: Collection[str]) -> list[Graph]:
        graphs = self._by_lasting_id.get(was.lasting_graph, [])
        if was.is_named_after_file:
            files = self._named_after if len(self._named_after) <= _FILES_TRIED else within
            graphs = [*graphs, *filter(None, map(self._named_after.get, files))]
        if within and was.is_named_after_file and (was.columns or not was.time):
            # Another file may have an equal record by chance.
            graphs = [graph for graph in graphs if graph.recording in within]
        return [graph for graph in dict.fromkeys(graphs) if not is_on_other_sheet(was, graph.columnar)]

    def namesakes(self, was: ReviewedRecord, within: Collection[str] = ()) -> list[ReviewedRecord]:
        """The records that have its id. In another column, an id means something else."""
        found = []
        for graph in self._graphs_for(was, within):
            if was.columns and graph.columnar and was.columns.id != graph.columnar.columns.id:
                continue
            names = list(filter(graph.has, {id_prefix(graph) + was.lasting_node, was.lasting_node}))
            if was.alias and graph.run and not names:
                names = graph.run.calls_known_as(was.alias)
            found += [self.now(Ref(graph.id, name)) for name in names]
        return [now for now in found if now.recording in within] or found

    def find_again(self, was: ReviewedRecord, within: Sequence[str] = ()) -> Place:
        """As `find`, for what each click asks about. In a large case, looking means reading a file."""
        if (key := (was, tuple(within))) not in self._found:
            self._found[key] = self.find(was, within)
        return self._found[key]

    def find(self, was: ReviewedRecord, within: Collection[str] = ()) -> Place:
        """`within` are the recordings that continue the record's own. Any other may use its id anew."""
        namesakes = self.namesakes(was, within)
        same = [now.ref for now in namesakes if now.continues(was)]
        if not same or was.twins:
            graphs = self._graphs_for(was, within)
            rows = [Ref(graph.id, row) for graph in graphs for row in self._rows_like(graph, was)]
            # Of equal rows, one is told from the others only while all are there and it has not moved.
            if was.twins and not (same and len(rows) > was.twins):
                return GONE
            same = same or [now.ref for now in namesakes if now.ref in rows] or rows
        if was.ref in same:
            return Place("same", was.ref)
        if same:
            return Place("same", same[0]) if len(same) == 1 else GONE
        at_its_time = [now for now in namesakes if was.time and now.time == was.time]
        altered = at_its_time or [now for now in namesakes if now.recording in within]
        return Place("changed", altered[0].ref) if was.has_own_id and len(altered) == 1 else GONE


def changed_fields(was: dict[str, Any], now: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each field that differs, by its path, with both values."""
    before, after = dict(leaves(was.items())), dict(leaves(now.items()))
    pairs = ((path, before.get(path), after.get(path)) for path in before | after)
    return [(path, a, b) for path, a, b in pairs if canonical(a) != canonical(b)]


def leaves(items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for path, value in items:
        if isinstance(value, dict) and value:
            yield from leaves((f"{path}.{key}", inner) for key, inner in value.items())
        else:
            yield path, value
