"""Generated files of the other formats, from the tests' builders.

`size` counts spans, events or decisions.
"""

import json
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

# The builders have no type annotations.
traces: Any = import_module("tests.builders.traces")
events: Any = import_module("tests.builders.events")
builders: Any = import_module("tests.builders.records")


def _saved(path: Path, document: Any) -> Path:
    path.write_text(json.dumps(document))
    return path


def otlp(path: Path, size: int) -> Path:
    """Many short runs in one document: an agent, its model turns, and tool calls of which one fails."""
    run = traces.failing_run()
    requests = [traces.otlp(run, trace=f"{number + 1:032x}") for number in range(size // len(run))]
    return _saved(
        path, {"resourceSpans": [spans for request in requests for spans in request["resourceSpans"]]}
    )


def _one_long_run(container: str) -> Callable[[Path, int], Path]:
    def write(path: Path, size: int) -> Path:
        run = traces.calling(*(f"tool{n % 9}{'!' * (n % 50 == 7)}" for n in range(size // 2)))
        options = {"edges": ()} if container == "agentflow" else {}
        return _saved(path, getattr(traces, container)(run, **options))

    return write


def execution_graph(path: Path, size: int) -> Path:
    return _saved(path, traces.execution_graph(*(f"tool{n % 9}" for n in range(size))))


def event_log(path: Path, size: int) -> Path:
    def steps(n: int) -> list[Any]:
        return [
            events.started(entity=f"account-{n % 500}"),
            events.observed(f"in{n}", arr=str(n)),
            events.evaluated("require_exception", [f"in{n}"]),
            events.requested(f"e{n}"),
            events.ruled(subject=f"e{n}", by=f"manager-{n % 20}"),
            events.cited(f"t{max(n - 1, 0)}"),
            events.proposed(f"a{n}"),
            events.finished(),
        ]

    path.write_text(events.lines(events.traces(**{f"t{n}": steps(n) for n in range(size // 8)})))
    return path


def semantica(path: Path, size: int) -> Path:
    facts = {"category": "loan", "outcome": "approved", "decision_maker": "desk", "timestamp": 1772616600.0}
    nodes = [
        {"id": f"d{n}", "type": "decision", "properties": facts | {"scenario": f"Case {n}"}}
        for n in range(size)
    ]
    edges = [{"source_id": f"d{n // 2}", "target_id": f"d{n}", "type": "CAUSED"} for n in range(1, size)]
    return _saved(path, {"graph_id": "g", "nodes": nodes, "edges": edges, "links": []})


def agenthood(path: Path, size: int) -> Path:
    decisions = {f"d{n}": {"timestamp": "2026-08-01T09:00:00.000Z"} for n in range(size // 4)}
    links = [(f"d{n // 2}", f"d{n}", "CAUSED") for n in range(1, size // 4)]
    builders.write_files(path, builders.agenthood(decisions, links))
    return path


def snapshot(path: Path, size: int) -> Path:
    names = [f"thing{n}" for n in range(size)]
    return _saved(path, builders.snapshot(*names, edges=list(pairwise(names)), taken_at=1))


WRITERS: dict[str, Callable[[Path, int], Path]] = {
    "agenthood": agenthood,
    "snapshot": snapshot,
    "event log": event_log,
    "Semantica": semantica,
    "OTLP": otlp,
    "ExecutionGraph": execution_graph,
    **{
        name: _one_long_run(name)
        for name in ("console", "jaeger", "langfuse", "langsmith", "openai_agents", "agentflow", "chat")
    },
}
