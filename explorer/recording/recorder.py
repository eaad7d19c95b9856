"""Appends decisions to a log as a program makes them."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from explorer.errors import ArgumentError
from explorer.formats.loading import load
from explorer.formats.snapshots import SnapshotFile
from explorer.record import GraphRecord
from explorer.recording.deciding import run_and_record
from explorer.times import EPOCH, When, format_time, parse_time


class Recorder:
    """Keeps each graph's state, and appends each record to a JSON Lines file.

    An existing log is continued.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._states: dict[str, dict[str, str | None]] = {}
        if self.path.exists() and self.path.stat().st_size:
            for graph, node in load(self.path).decisions():
                self._states.setdefault(graph.id, {})[node.id] = node.choice

    def decide(self, *, graph_id: str | None = None, **keys: Any) -> GraphRecord:
        """As `run_and_record`, without `state`. The record is appended before it is returned."""
        state = self._states.setdefault(graph_id or self.path.stem, {})
        record = run_and_record(state=state, graph_id=graph_id, **keys)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as log:
            # After a crash the last line may be unfinished, and must not swallow this one.
            log.seek(max(log.seek(0, os.SEEK_END) - 1, 0))
            log.write((b"" if log.read(1) in (b"", b"\n") else b"\n") + record.as_line().encode())
        return record

    def take_snapshot(
        self,
        nodes: Iterable[Mapping[str, Any]],
        edges: Iterable[Mapping[str, Any]] = (),
        *,
        taken_at: When | None = None,
    ) -> Path:
        """Write what is known now into `snapshots/` beside the log, and return the file."""
        moment = datetime.now(UTC) if taken_at is None else parse_time(taken_at)
        content = {"nodes": list(nodes), "edges": list(edges), "taken_at": format_time(moment)}
        try:
            version = msgspec.convert(content, SnapshotFile).schema_version
            text = json.dumps({"schema_version": version} | msgspec.to_builtins(content), indent=2)
        except (TypeError, msgspec.ValidationError) as error:
            raise ArgumentError(
                f"The snapshot cannot be written: {error}. See snapshot.schema.json."
            ) from None
        folder = self.path.parent / "snapshots"
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"{self.path.stem}-{(moment - EPOCH) // timedelta(milliseconds=1)}"
        target, copy = folder / f"{stem}.json", 1
        while target.exists():
            copy += 1
            target = folder / f"{stem}_{copy}.json"
        target.write_text(text + "\n", encoding="utf-8", newline="\n")
        return target
