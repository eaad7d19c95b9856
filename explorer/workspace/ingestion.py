"""Adds the decisions of traces to the workspace, each once.

ingested.sqlite   which decisions were added, and from which stored case

The files are stored first and the decisions listed afterwards, in one transaction. So a run that is killed
adds nothing, and runs at the same time take turns.
"""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import msgspec

from explorer.errors import ArgumentError, InputError, WorkspaceError
from explorer.formats.loader import name_apart, read_case
from explorer.inputs import InputFile
from explorer.inputs.archives import unpack
from explorer.inputs.files import unused_name
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Problem
from explorer.phrases import count
from explorer.storage import connected, prepare
from explorer.traces.graph import TraceGraph, TraceNode, traces_among
from .store import Workspace

CASE_ID = "workspace"
"""The id under which the ingested traces open as a case."""
INGESTED_VERSION = 1
_HOLDS = "SELECT 1 FROM decisions WHERE key = ?"


class IngestReport(msgspec.Struct, frozen=True):
    created: int
    skipped: int
    """Already in the workspace."""
    remaining: int
    """Past the limit for one graph. The next call goes on with them."""
    total: int


def ingest(
    workspace: Workspace, files: Sequence[InputFile], case: Case, limit: int = LIMITS.ingested
) -> IngestReport:
    """Add at most `limit` new decisions from each trace of `case`, which was read from `files`."""
    check_limit(limit)
    return add_decisions(workspace, unpack(files)[0], case, limit)[0]


def check_limit(limit: int) -> None:
    if limit < 1:
        raise ArgumentError(f"The limit must be at least 1, not {limit}.")


def add_decisions(
    workspace: Workspace, files: Sequence[InputFile], case: Case, limit: int
) -> tuple[IngestReport, str, set[str]]:
    """Also gives the id under which the unpacked files are stored, and those with decisions remaining."""
    traces = traces_among(case.graphs.values())
    if not traces:
        raise InputError("These files hold no agent trace, so there is nothing to ingest. Open them instead.")
    created: dict[str, None] = {}
    left: Counter[str] = Counter()
    unfinished = set()
    with _database(workspace) as database:
        database.execute("BEGIN IMMEDIATE")
        for graph in traces:
            new = []
            for node in graph.decisions:
                keys = list(_keys(graph, node))
                if waiting := next((key for key in keys if key in left), None):
                    left[waiting] += 1
                    unfinished.add(graph.recording)
                elif not any(key in created or database.execute(_HOLDS, (key,)).fetchone() for key in keys):
                    new.append(keys[0])
            created.update(dict.fromkeys(new[:limit]))
            left.update(new[limit:])
            unfinished.update([graph.recording] if new[limit:] else [])
        names = {name for graph in traces for name in graph.trace.files}
        # Storing again also repairs a damaged copy.
        stored = workspace.store([file for file in files if file.name in names], {})
        database.executemany("INSERT INTO decisions VALUES (?, ?)", ((key, stored) for key in created))
        database.execute("COMMIT")
    total, remaining = sum(len(graph.decisions) for graph in traces), left.total()
    return IngestReport(len(created), total - len(created) - remaining, remaining, total), stored, unfinished


def ingested_cases(workspace: Workspace) -> dict[str, int]:
    """How many decisions came from each stored case, the earliest first."""
    if not (workspace.home / "ingested.sqlite").exists():
        return {}
    with _database(workspace) as database:
        return dict(database.execute("SELECT stored, count(*) FROM decisions GROUP BY 1 ORDER BY min(rowid)"))


def forget(workspace: Workspace, case_id: str) -> None:
    if case_id in ingested_cases(workspace):
        with _database(workspace) as database:
            database.execute("DELETE FROM decisions WHERE stored = ?", (case_id,))


def revision(workspace: Workspace) -> str:
    """Changes whenever decisions are added or files are stored, so that a stale case is never shown."""
    cases = workspace.home / "cases"
    return f"{cases} {cases.exists() and cases.stat().st_mtime_ns} {ingested_cases(workspace)}"


def ingested_case(workspace: Workspace) -> tuple[Case, list[InputFile]]:
    """Everything that was ingested, read again from its originals, and those originals."""
    stored = ingested_cases(workspace)
    if not stored:
        raise WorkspaceError("Nothing has been ingested yet. Open a trace, and add it on the Patterns page.")
    with _database(workspace) as database:
        ingested = {key for (key,) in database.execute("SELECT key FROM decisions")}
    files: dict[tuple[str, bytes], InputFile] = {}
    called: dict[str, str] = {}
    cases, problems = [], []

    def named_apart(file: InputFile) -> InputFile:
        """Two uploads may each hold a `traces.json`, and in one case a name means one file."""
        if (file.name, file.data) not in files:
            files[file.name, file.data] = InputFile(name := unused_name(file, called), file.data)
            called[name] = file.name
        return files[file.name, file.data]

    for case_id in stored:
        try:
            cases.append(read_case(map(named_apart, workspace.originals(workspace.manifest(case_id)))))
        except (WorkspaceError, InputError) as error:
            problems.append(Problem(f"cases/{case_id}.json", None, f"Its traces are left out. {error}"))
    graphs, shown = _ingested_graphs(cases, ingested, problems)
    if lost := len(ingested - shown):
        message = f"{count(lost, 'ingested decision')} cannot be shown. Ingest the same files again."
        problems.append(Problem("ingested.sqlite", None, message))
    case = Case(
        graphs=name_apart(graphs, called.__getitem__),
        problems=tuple(dict.fromkeys([*problems, *(problem for case in cases for problem in case.problems)])),
        findings=tuple(dict.fromkeys(finding for case in cases for finding in case.findings)),
        files=tuple(dict.fromkeys(file for case in cases for file in case.files)),
    )
    return case, list(files.values())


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
            message = (
                f"Not yet ingested from {graph.recorded_id}: {count(waiting, 'decision')}. Ingest it again."
            )
            problems.append(Problem(graph.recording, None, message, harmless=True))
    return graphs, shown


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


@contextmanager
def _database(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    path = workspace.home / "ingested.sqlite"
    with connected(path, "The list of decisions", "Delete it, and ingest the traces again.") as database:
        tables = "CREATE TABLE IF NOT EXISTS decisions (key TEXT PRIMARY KEY, stored TEXT NOT NULL)"
        prepare(database, path, INGESTED_VERSION, tables)
        yield database
