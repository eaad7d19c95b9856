"""Adds the decisions of traces to the workspace, each once.

The files become an upload, which lists the keys of those of its decisions that were ingested. The ingested
traces are all such uploads together.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta

import msgspec

from explorer.errors import ArgumentError, InputError, WorkspaceError
from explorer.formats.loader import name_apart, read_case
from explorer.inputs import InputFile
from explorer.inputs.files import check_room, inputs_of
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Problem
from explorer.statements import stated
from explorer.traces.graph import TraceGraph, TraceNode, traces_among
from explorer.workspace import sources, uploads
from explorer.workspace.database import Workspace


class IngestReport(msgspec.Struct, frozen=True):
    created: int
    skipped: int
    """Already in the workspace."""
    remaining: int
    """Past the limit for one graph. The next call goes on with them."""
    total: int


def ingest(workspace: Workspace, case: Case, limit: int = LIMITS.ingested) -> IngestReport:
    """Add at most `limit` new decisions from each trace."""
    if limit < 1:
        raise ArgumentError(f"The limit must be at least 1, not {limit}.")
    if not (traces := traces_among(case.graphs.values())):
        raise InputError("These files hold no agent trace, so there is nothing to ingest. Open them instead.")
    # The ingested traces are read from the workspace, and so have to fit in memory.
    check_room(file for file in case.files if file.format)
    names = {name for graph in traces for name in graph.trace.files}
    case = replace(case.only(traces), files=tuple(file for file in case.files if file.name in names))
    files = inputs_of(case)
    upload_id, own, waiting = uploads.id_of(files), set[str](), Counter[str]()
    with workspace.transaction():
        held = ingested_keys(workspace)
        before = len(held)
        for graph in traces:
            room = limit
            for node in graph.decisions:
                keys = list(_keys(graph, node))
                key = next((key for key in keys if key in held or key in waiting), keys[0])
                if key not in held and (key in waiting or not room):
                    waiting[key] += 1
                    continue
                room -= key not in held
                held.add(key)
                own.add(key)
        uploads.store(workspace, upload_id, sources.register(workspace, case).digest, files)
        workspace.run("UPDATE uploads SET ingested = ? WHERE id = ?", " ".join(sorted(own)), upload_id)
    total, created = case.decision_count, len(held) - before
    return IngestReport(created, total - created - waiting.total(), waiting.total(), total)


def ingested_uploads(workspace: Workspace) -> dict[str, set[str]]:
    """The keys of each, the earliest first."""
    rows = workspace.rows("SELECT id, ingested FROM uploads WHERE ingested NOTNULL ORDER BY rowid")
    return {upload_id: set(keys.split()) for upload_id, keys in rows}


def ingested_keys(workspace: Workspace) -> set[str]:
    return set[str]().union(*ingested_uploads(workspace).values())


def revision(workspace: Workspace) -> tuple[object, ...]:
    """Changes whenever decisions are added or files are stored, so that a stale case is never shown."""
    return tuple(workspace.rows("SELECT id, stored_at FROM uploads WHERE ingested NOTNULL"))


def ingested_case(workspace: Workspace) -> Case:
    """Everything that was ingested, read again from its originals."""
    ingested, stored = set[str](), list[str]()
    for upload_id, keys in reversed(ingested_uploads(workspace).items()):
        # A version of which later ones hold everything need not be read.
        # A file without decisions may hold the end of a trace.
        if not keys or not keys <= ingested:
            stored.insert(0, upload_id)
        ingested |= keys
    if not ingested:
        raise WorkspaceError("Nothing has been ingested yet. Open a trace, and add it on the Patterns page.")
    files: dict[tuple[str, bytes], InputFile] = {}
    called: dict[str, str] = {}
    cases, problems = [], []

    def named_apart(file: InputFile) -> InputFile:
        """Two uploads may each hold a `traces.json`, and in one case a name means one file.

        A run may be named after its file, so the later one goes into a folder.
        """
        if (file.name, file.data) not in files:
            name = f"copy {len(files) + 1}/{file.name}" if file.name in called else file.name
            files[file.name, file.data] = InputFile(name, file.data)
            called[name] = file.name
        return files[file.name, file.data]

    for upload_id in stored:
        try:
            cases.append(_built(read_case(map(named_apart, uploads.files_of(workspace, upload_id)))))
        except (WorkspaceError, InputError) as error:
            problems.append(
                Problem(f"upload {upload_id}", None, stated("ingested_upload_unreadable", error=error))
            )
    graphs, shown = _ingested_graphs(cases, ingested, problems)
    joined = _joined(graphs, cases, {file.name: file for file in files.values()})
    wholes = {graph.recorded_id: graph.renamed(graph.recorded_id) for graph in joined.graphs.values()}
    graphs = list(dict.fromkeys(wholes.get(graph.recorded_id, graph) for graph in graphs))
    # What a part alone lacked is no problem of the whole.
    reread = {file.name for file in joined.files}
    problems += [problem for case in cases for problem in case.problems if problem.file not in reread]
    if lost := len(ingested - shown):
        message = stated("ingested_decisions_lost", number=lost)
        problems.append(Problem(workspace.path.name, None, message))
    return Case(
        graphs=name_apart(graphs, called.__getitem__),
        problems=tuple(dict.fromkeys([*problems, *joined.problems])),
        findings=tuple(dict.fromkeys(finding for case in cases for finding in case.findings)),
        files=tuple(dict.fromkeys(file for case in cases for file in case.files)),
    )


def _built(case: Case) -> Case:
    return case.only(graph.built for graph in case.graphs.values())


def _ingested_graphs(
    cases: list[Case], ingested: set[str], problems: list[Problem]
) -> tuple[list[Graph], set[str]]:
    """Each trace once, with its ingested decisions. A trace that grew replaces its earlier copy."""
    copies: dict[str, list[tuple[TraceGraph, dict[str, str]]]] = {}
    for graph in traces_among(graph for case in cases for graph in case.graphs.values()):
        keys = {key: node.id for node in graph.decisions for key in _keys(graph, node) if key in ingested}
        known = copies.setdefault(graph.recorded_id, [])
        if (keys or not graph.decisions) and not any(keys.keys() < other.keys() for _, other in known):
            known[:] = [*(copy for copy in known if not copy[1].keys() <= keys.keys()), (graph, keys)]
    graphs, shown = [], set[str]()
    for graph, keys in (copy for known in copies.values() for copy in known):
        shown.update(keys)
        kept = set(keys.values())
        nodes = {node.id: node for node in graph.nodes.values() if node.id in kept or not node.is_decision}
        edges = tuple(edge for edge in graph.edges if edge.source in nodes and edge.target in nodes)
        graphs.append(graph.renamed(graph.recorded_id).holding(nodes, edges))
        if waiting := len(graph.decisions) - len(kept):
            message = stated("ingested_in_part", graph=graph.recorded_id, number=waiting)
            problems.append(Problem(graph.recording, None, message, harmless=True))
    return graphs, shown


def _joined(graphs: list[Graph], cases: list[Case], files: Mapping[str, InputFile]) -> Case:
    """The traces that go on in another upload, as in a rotated log, each read as one.

    The readers say whether parts are one trace. One with decisions that wait to be ingested stays in parts.
    """
    shown: dict[str, list[TraceGraph]] = {}
    for graph in traces_among(graphs):
        shown.setdefault(graph.recorded_id, []).append(graph)
    parts: dict[str, list[TraceGraph]] = {}
    for graph in traces_among(graph for case in cases for graph in case.graphs.values()):
        if not graph.decisions or any(graph.trace is copy.trace for copy in shown.get(graph.recorded_id, ())):
            parts.setdefault(graph.recorded_id, []).append(graph)
    split = {
        name: own
        for name, own in parts.items()
        if len(own) > 1 and _decision_count(own) == _decision_count(shown.get(name, []))
    }
    names = {file for own in split.values() for graph in own for file in graph.trace.files}
    if not names:
        return Case(graphs={})
    together = _built(read_case(file for name, file in files.items() if name in names))
    copies = Counter(graph.recorded_id for graph in together.graphs.values())
    wholes = {
        name: graph
        for name, graph in together.graphs.items()
        if graph.recorded_id in split and copies[graph.recorded_id] == 1
    }
    return replace(together, graphs=wholes) if wholes else Case(graphs={})


def _decision_count(graphs: list[TraceGraph]) -> int:
    return sum(len(graph.decisions) for graph in graphs)


def _keys(graph: TraceGraph, node: TraceNode) -> Iterator[str]:
    """A decision's key, and then those under which another export of the same run may have been ingested.

    They are the same under any file name, and unrelated runs that reuse an id still differ. Exporters round
    a time differently, so it counts to the millisecond, give or take one. Version 1 also wrote microseconds.
    """
    step = graph.step_of(node)
    # A named agent may arrive later, when a growing trace's outer span ends; a time already pins the run.
    runs: list[object] = [[node.agent, node.question]]
    if exact := node.timestamp:
        rough = exact - timedelta(microseconds=exact.microsecond % 1000)
        runs = [rough + timedelta(milliseconds=off) for off in (0, -1, 1)]
        runs += [exact + timedelta(microseconds=off) for off in (0, -1, 1)]
    for run in runs:
        content = msgspec.json.encode([node.id, node.choice, run, step and step.input])
        yield hashlib.sha256(content).hexdigest()[:32]
