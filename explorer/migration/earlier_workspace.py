"""The workspace of the releases db52512 and d2a7bd8, which had a store for each sort of thing.

originals/<sha256>, cases/<id>.json   uploads
ledgers/<digest>.sqlite               the entries of one version
versions.sqlite                       which versions are one log, and the records that reviewers saw
rules/, checkpoints/                  by upload or by place
columns/, ingested.sqlite, results.sqlite, replies.sqlite

Every step can be repeated, and those stores are deleted last, so a migration that is killed starts again.
What cannot be read is moved to `unreadable/`, and never deleted.
"""

import hashlib
import heapq
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct
from msgspec.json import encode

from explorer.errors import InputError
from explorer.formats.loader import read_case
from explorer.inputs import InputFile, decode
from explorer.model.columns import Columns
from explorer.review.entries import digest_of, refs_in
from explorer.review.kinship import Outline
from explorer.review.recognition import ReviewedRecord
from explorer.rules.rule_file import merged_rules
from explorer.storage import make_private
from explorer.workspace import joins, sources, uploads
from explorer.workspace.database import Workspace, packed
from explorer.workspace.ledger import Ledger, Row
from .earlier_results import current_result
from .unseen_records import seen_in

UNREADABLE = "unreadable"
_STORES = ("originals", "cases", "rules", "checkpoints", "columns", "index", "parsed")
_DATABASES = ("versions.sqlite", "ingested.sqlite", "results.sqlite", "replies.sqlite")
_LEDGERS = f"ledgers/{'[0-9a-f]' * 64}.sqlite"


class _StoredFile(Struct):
    name: str
    sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class _Manifest(Struct):
    format_version: Literal[1, 2]
    title: str
    stored_at: datetime
    files: list[_StoredFile]
    snapshot_times: dict[str, str]
    columns: Columns | None = None


def earlier_stores(home: Path) -> list[Path]:
    """Only what is named as those releases named it, since the folder may hold a user's own files too."""
    digest, key = "[0-9a-f]" * 64, "[0-9a-f]" * 20
    patterns = [_LEDGERS, *_DATABASES, f"cases/{key}.json", f"columns/{key}.json", f"originals/{digest}"]
    for place in (key, "demo-*", sources.INGESTED):
        patterns += [f"rules/{place}.toml", f"checkpoints/{place}.json"]
    patterns += [f"parsed/{digest}", "index/v[1-4]", "originals/._*.tmp", "cases/._*.tmp"]
    return [path for pattern in patterns for path in home.glob(pattern)]


def migrate(workspace: Workspace) -> None:
    workspace.sweep()
    if stores := earlier_stores(workspace.home):
        _Migration(workspace, stores).run()


class _Migration:
    def __init__(self, workspace: Workspace, stores: list[Path]) -> None:
        self.workspace, self.home, self.stores = workspace, workspace.home, stores
        self.unreadable: set[Path] = set()
        self.ledgers = {path.stem: self._ledger(path) for path in self._in("ledgers")}
        self.version_at: dict[str, str] = {}
        """The latest version of each upload's id and each place."""
        self.seen: dict[bytes, tuple[tuple[float, ...], list[ReviewedRecord]]] = {}
        """For each entry, its records, and how well the upload that gave them fits it."""
        self.then_seen: dict[tuple[str, str, str], ReviewedRecord] = {}

    def run(self) -> None:
        with self.workspace.transaction():
            with self._reading(self.home / "versions.sqlite"):
                self._versions()
            self._uploads()
            self._settings()
            self._results()
            for digest in self.ledgers:
                sources.add_version(self.workspace, digest, "Files that an earlier release read from disk")
        self._entries()
        self._put_away()

    def _in(self, folder: str) -> list[Path]:
        paths = (path for path in self.stores if path.parent == self.home / folder)
        return sorted(paths, key=lambda path: path.stat().st_mtime_ns)

    @contextmanager
    def _reading(self, *paths: Path) -> Iterator[None]:
        try:
            yield
        except (InputError, ValueError, zlib.error, FileNotFoundError):
            self.unreadable.update(paths)

    def _rows(self, name: str | Path, query: str) -> list[Any]:
        if not (path := self.home / name).exists():
            return []
        with closing(sqlite3.connect(path)) as database:
            try:
                is_empty = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
                return [] if is_empty else database.execute(query).fetchall()
            except (sqlite3.Error, UnicodeDecodeError):
                self.unreadable.add(path)
                return []

    def _ledger(self, path: Path) -> list[Row]:
        texts = self._rows(path, "SELECT CAST(entry AS BLOB) FROM entries ORDER BY number")
        return [Row(path.stem, text or b"", b"[]") for (text,) in texts]

    def _versions(self) -> None:
        workspace, first_of = self.workspace, dict[str, str]()
        rows = self._rows("versions.sqlite", "SELECT * FROM versions ORDER BY number")
        for _, digest, source, title, at, case_id, place, anchors, inventory in rows:
            version = sources.add_version(workspace, digest, title, at)
            workspace.run(
                "UPDATE versions SET source = ? WHERE digest = ?",
                first_of.setdefault(source, version.source),
                digest,
            )
            outlines = [Outline(None, msgspec.msgpack.decode(anchors, type=list[ReviewedRecord]))]
            workspace.run("REPLACE INTO readings VALUES (?1, ?1, ?2)", digest, packed(outlines))
            if inventory:
                data = packed(msgspec.msgpack.decode(zlib.decompress(inventory)))
                workspace.run("REPLACE INTO settings VALUES (?, 'inventory ', ?)", digest, data)
            self.version_at[place] = digest
            if place and not (self.home / "cases" / f"{place}.json").exists():
                is_reviewed = bool(case_id or self.ledgers.get(digest))
                workspace.run("REPLACE INTO places VALUES (?, ?, ?, ?)", place, digest, case_id, is_reviewed)
        workspace.run("DELETE FROM sources WHERE id NOT IN (SELECT source FROM versions)")
        known = set(workspace.column("SELECT digest FROM versions"))
        for later, earlier, kinship in self._rows("versions.sqlite", "SELECT * FROM kin ORDER BY rowid"):
            if kinship == "same log" and earlier in known:
                workspace.run("UPDATE versions SET continues = ? WHERE digest = ?", earlier, later)
            elif {later, earlier} <= known:
                workspace.run("REPLACE INTO kin VALUES (?, ?, ?)", later, earlier, kinship)
        for digest, graph, node, record in self._rows("versions.sqlite", "SELECT * FROM seen"):
            self.then_seen[digest, graph, node] = msgspec.msgpack.decode(record, type=ReviewedRecord)

    def _uploads(self) -> None:
        manifests, stored = {}, set()
        for path in self._in("cases"):
            with self._reading(path, *self._in("originals")):
                manifests[path] = msgspec.json.decode(path.read_bytes(), type=_Manifest)
        for path, manifest in sorted(manifests.items(), key=lambda pair: pair[1].stored_at):
            originals = [self.home / "originals" / file.sha256 for file in manifest.files]
            with self._reading(path, *originals):
                files = [
                    InputFile(f.name, p.read_bytes()) for f, p in zip(manifest.files, originals, strict=True)
                ]
                if [file.sha256 for file in files] != [file.sha256 for file in manifest.files]:
                    raise InputError(f"{path}: a stored copy has changed.")
                self._upload(path.stem, manifest, files)
                stored.update(originals)
        self.unreadable -= stored
        for upload_id, keys in self._rows(
            "ingested.sqlite", "SELECT stored, group_concat(key, ' ') FROM decisions GROUP BY 1"
        ):
            self.workspace.run("UPDATE uploads SET ingested = ? WHERE id = ?", keys, upload_id)

    def _upload(self, upload_id: str, manifest: _Manifest, files: list[InputFile]) -> None:
        workspace = self.workspace
        case = read_case(files, columns=manifest.columns)
        digest = self.version_at[upload_id] = digest_of(case)
        sources.add_version(
            workspace, digest, manifest.title, manifest.stored_at.replace(microsecond=0).isoformat()
        )
        workspace.run("DELETE FROM readings WHERE id = ?", digest)
        workspace.run("DELETE FROM settings WHERE version = ? AND name = 'inventory '", digest)
        sources.register(workspace, case)
        uploads.store(workspace, upload_id, digest, files)
        uploads.read_as(workspace, upload_id, manifest.columns, manifest.snapshot_times)
        uploads.rename(workspace, upload_id, manifest.title)
        workspace.run(
            "UPDATE uploads SET stored_at = ? WHERE id = ?", manifest.stored_at.isoformat(), upload_id
        )
        # These entries do not say under which columns they were made. It was the last choice before them.
        for row in self.ledgers.get(digest, ()):
            if (entry := row.decoded()) and (seen := seen_in(case, entry)):
                then = [self.then_seen.get((digest, *ref)) for ref in refs_in(entry.act)]
                has_their_cells = [was and was.digest for was in then] == [now.digest for now in seen]
                wait = (entry.at - manifest.stored_at).total_seconds()
                fit = wait >= 0, has_their_cells, -abs(wait)
                if row.entry not in self.seen or fit > self.seen[row.entry][0]:
                    self.seen[row.entry] = fit, seen

    def _stand_in(self, name: str, title: str) -> str:
        """A version for what was kept of files that are not known."""
        digest = hashlib.sha256(name.encode()).hexdigest()
        sources.add_version(self.workspace, digest, title)
        self.workspace.run("REPLACE INTO readings VALUES (?1, ?1, ?2)", digest, packed([]))
        return digest

    def _settings(self) -> None:
        workspace, rules = self.workspace, dict[str, bytes]()
        for folder, name in (("rules", "rules"), ("checkpoints", "checkpoint")):
            for path in self._in(folder):
                if path.stem not in self.version_at:
                    digest = self.version_at[path.stem] = self._stand_in(
                        path.stem, "Files that an earlier release served"
                    )
                    workspace.run("REPLACE INTO places VALUES (?, ?, NULL, 1)", path.stem, digest)
                digest, data = self.version_at[path.stem], path.read_bytes()
                with self._reading(path):
                    if name == "rules":
                        # One table under two choices of columns was two uploads, each with its own.
                        data = (
                            merged_rules(decode(rules[digest]), decode(data)).encode()
                            if digest in rules
                            else data
                        )
                        rules[digest] = data
                    workspace.run("REPLACE INTO settings VALUES (?, ?, ?)", digest, name, data)
        for path in self._in("columns"):
            with self._reading(path):
                columns = msgspec.convert(
                    msgspec.json.decode(path.read_bytes(), type=dict).get("columns"), Columns
                )
                digests = [
                    upload.version for upload in uploads.listed(workspace) if upload.columns == columns
                ]
                title = "Columns that were chosen in an earlier release"
                for digest in digests or [self._stand_in("columns", title)]:
                    workspace.run(
                        "REPLACE INTO settings VALUES (?, ?, ?)",
                        digest,
                        f"columns {path.stem}",
                        packed(columns),
                    )

    def _results(self) -> None:
        for result_id, digest, *texts in self._rows("results.sqlite", "SELECT * FROM results ORDER BY rowid"):
            sources.add_version(self.workspace, digest, "Files that an earlier release read from disk")
            about, result = current_result(*texts)
            self.workspace.run("REPLACE INTO results VALUES (?, ?, ?, ?)", result_id, digest, about, result)
        replies = self._rows("replies.sqlite", "SELECT * FROM replies")
        owner = self._stand_in("replies", "Model replies that an earlier release kept") if replies else None
        for request, response, at in replies:
            self.workspace.run("REPLACE INTO replies VALUES (?, ?, ?, ?)", request, owner, response, at)

    def _entries(self) -> None:
        with self.workspace.transaction():
            for source in self.workspace.column("SELECT id FROM sources"):
                versions = sources.versions_where(self.workspace, "source = ?", source)
                chains = (self.ledgers.get(version.digest, ()) for version in versions)
                ledger = Ledger(self.workspace, source)
                held = {row.entry for row in ledger.rows().values()}
                rows = [row for row in heapq.merge(*chains, key=joins.time_of) if row.entry not in held]
                if rows:
                    ledger.extend(map(self._with_seen, rows))

    def _with_seen(self, row: Row) -> Row:
        if row.entry in self.seen:
            return row._replace(seen=encode(self.seen[row.entry][1]))
        entry = row.decoded()
        then = [self.then_seen.get((row.version, *ref)) for ref in refs_in(entry.act)] if entry else []
        return row._replace(seen=encode(then)) if all(then) else row

    def _put_away(self) -> None:
        for path in (path for path in self.stores if path in self.unreadable):
            target = self.home / UNREADABLE / path.relative_to(self.home)
            make_private(target.parent)
            path.replace(target)
        with self.workspace.transaction():
            for path in self.stores:
                self.workspace.run("INSERT INTO leftovers VALUES (?)", str(path.relative_to(self.home)))
        self.workspace.sweep()
        for folder in (self.home / name for name in _STORES):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
