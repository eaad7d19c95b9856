"""Answers cost money, so each is kept as it arrives, under the digest of its request and its provider.

replies.sqlite   a cache: deleting it loses only what it cost
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from explorer.errors import too_new
from explorer.storage import connected
from .chat import Json, provider_identity

REPLIES_VERSION = 1


class Replies:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @staticmethod
    def digest(provider: object, request: Json, draw: int) -> str:
        """`draw` tells apart the tries of a request that has no seed."""
        content = json.dumps([provider_identity(provider), request, draw], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def get(self, digest: str) -> tuple[Any, datetime] | None:
        row = self._database.execute(
            "SELECT response, at FROM replies WHERE digest = ?", (digest,)
        ).fetchone()
        try:
            return (json.loads(row[0]), datetime.fromisoformat(row[1])) if row else None
        except (ValueError, TypeError):
            return None

    def keep(self, digest: str, response: Any) -> None:
        now = datetime.now(UTC).replace(microsecond=0).isoformat()
        self._database.execute(
            "REPLACE INTO replies VALUES (?, ?, ?)", (digest, json.dumps(response, default=str), now)
        )


@contextmanager
def kept_replies(home: Path) -> Iterator[Replies]:
    path = home / "replies.sqlite"
    with connected(path, "The store of replies", "Delete it. Its calls are then made again.") as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > REPLIES_VERSION:
            raise too_new(path)
        # What is committed outlives a killed process. Only a power cut can lose the last few.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS replies (digest TEXT PRIMARY KEY, response TEXT NOT NULL, at "
            "TEXT NOT NULL);"
            f"PRAGMA user_version = {REPLIES_VERSION};"
        )
        yield Replies(database)
