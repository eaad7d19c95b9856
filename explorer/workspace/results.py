"""Finished replays, sweeps and ablations, which stay until they are deleted.

results.sqlite   a row for each, under the digest of the files that it is about
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal

import msgspec

from explorer.drift.calls.ablation import Ablation
from explorer.drift.case_replay import ReplayReport
from explorer.drift.case_sweep import Sweep
from explorer.errors import WorkspaceError
from explorer.storage import connected, prepare
from explorer.times import describe_time
from .store import Workspace

RESULTS_VERSION = 1
Result = ReplayReport | Sweep | Ablation
ResultKind = Literal["replay", "what-if", "sweep", "ablate"]
_TYPES = {"replay": ReplayReport, "what-if": ReplayReport, "sweep": Sweep, "ablate": Ablation}
TITLES = {"replay": "Replay", "what-if": "What if", "sweep": "Sweep", "ablate": "Ablation"}


class About(msgspec.Struct, frozen=True):
    id: str
    kind: ResultKind
    started_at: datetime
    settings: str
    """In words."""
    form: dict[str, Any] = {}
    """The page's fields as they stood, which never hold a key."""
    link: dict[str, str | None] = {}
    """The parameters of the page's address that the settings depend on."""

    def __str__(self) -> str:
        return f"{TITLES[self.kind]} of {describe_time(self.started_at)}: {self.settings}"


class KeptResults:
    """Those of one case."""

    def __init__(self, workspace: Workspace, digest: str) -> None:
        self._path, self._case = workspace.home / "results.sqlite", digest

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with connected(self._path, "The store of results", "Move it away, and run them again.") as database:
            tables = (
                "CREATE TABLE IF NOT EXISTS results (id TEXT PRIMARY KEY, files TEXT, about TEXT, result "
                "TEXT)"
            )
            prepare(database, self._path, RESULTS_VERSION, tables)
            database.execute("PRAGMA secure_delete = ON")
            yield database

    def keep(self, about: About, result: Result) -> None:
        row = about.id, self._case, *(json.dumps(msgspec.to_builtins(each)) for each in (about, result))
        with self._open() as database:
            database.execute("INSERT INTO results VALUES (?, ?, ?, ?)", row)

    def listed(self) -> list[About]:
        """The latest first."""
        if not self._path.exists():
            return []
        with self._open() as database:
            rows = database.execute(
                "SELECT about FROM results WHERE files = ? ORDER BY rowid DESC", (self._case,)
            )
            return [self._decoded(text, About) for (text,) in rows]

    def read(self, about: About) -> Result:
        with self._open() as database:
            row = database.execute("SELECT result FROM results WHERE id = ?", (about.id,)).fetchone()
        if row is None:
            raise WorkspaceError("That result has just been deleted. Run it again.")
        result: Result = self._decoded(row[0], _TYPES[about.kind])
        return result

    def delete(self, result_id: str) -> None:
        with self._open() as database:
            database.execute("DELETE FROM results WHERE id = ? AND files = ?", (result_id, self._case))

    def _decoded(self, text: str, shape: type) -> Any:
        try:
            return msgspec.convert(json.loads(text), shape)
        except (ValueError, TypeError) as error:
            raise WorkspaceError(
                f"{self._path} holds a damaged result ({error}). Move the file away."
            ) from None
