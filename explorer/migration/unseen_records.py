"""Entries of earlier releases about files that were read from disk.

The first release kept neither those files nor their records, and the second not which file, sheet or column a
record was of. So this part of a migration waits until they are opened again, as they were or, for the first
release, with lines added to one of them.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from explorer.errors import InputError
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.model import Case
from explorer.review.entries import Entry, SampleAct, digest_of, digest_over, refs_in
from explorer.review.overlay import ref_in
from explorer.review.recognition import ReviewedRecord
from explorer.workspace import joins, sources
from explorer.workspace.database import Workspace
from explorer.workspace.ledger import Ledger, Row
from .earlier_tables import row_at_line, was_a_row

_FILES_TRIED = 8


def seen_in(case: Case, entry: Entry) -> list[ReviewedRecord]:
    """Empty unless the case has all the records that the entry names."""
    refs = [ref_in(case, named) or row_at_line(case, named) for named in refs_in(entry.act)]
    with_fields = not isinstance(entry.act, SampleAct)
    seen = [sources.matcher_of(case).as_reviewed(ref, with_fields=with_fields) for ref in refs if ref]
    return seen if len(seen) == len(refs) else []


def take_in(workspace: Workspace, case: Case) -> None:
    """Before the case is registered."""
    digest, reading = sources.identity_of(case)
    readings = workspace.column("SELECT id FROM readings WHERE version = ?", digest)
    if digest in readings and reading not in readings:
        _complete(workspace, case)
    awaited = set(workspace.column("SELECT digest FROM versions EXCEPT SELECT version FROM readings"))
    if case.columns is None and any(graph.columnar for graph in case.graphs.values()):
        # Those releases knew rows under our own headings by other digests, which a longer table lacks.
        never_read_again = "SELECT version FROM readings GROUP BY 1 HAVING min(id = version)"
        awaited.update(workspace.column(never_read_again))
    found = []
    for earlier in _versions_among(case, awaited) if awaited and not readings else ():
        found.append(digest_of(earlier))
        _complete(workspace, earlier)
        # Each set of bytes that the file has been had a ledger of its own.
        joins.join(workspace, found[-1], found[0])


def _complete(workspace: Workspace, case: Case) -> None:
    with joins.regrouping(workspace) as (source, _):
        versions = joins.source_of(workspace, digest_of(case))
        rows = Ledger(workspace, versions[0].source).rows().values()
        joins.gather(workspace, source, versions, [_with_seen(row, case) for row in rows])
        sources.register(workspace, case)


def _with_seen(row: Row, case: Case) -> Row:
    entry = row.decoded()
    if entry is None or row.version != digest_of(case) or any(was.recording for was in entry.seen):
        return row
    seen = seen_in(case, entry)
    find = sources.matcher_of(case).find
    is_of_other_sheet = any(
        now.columns and now.digest != was.digest and was_a_row(was, case) and find(was) != ("same", now.ref)
        for was, now in zip(entry.seen, seen, strict=False)
    )
    return row._replace(seen=msgspec.json.encode(seen)) if seen and not is_of_other_sheet else row


def _versions_among(case: Case, digests: set[str]) -> Iterator[Case]:
    """The earliest first."""
    for file in case.files if len(case.files) <= _FILES_TRIED else ():
        rest = [other.sha256 for other in case.files if other is not file]
        running, start = hashlib.sha256(), 0
        while 0 < (end := file.data.find(b"\n", start) + 1) < file.size:
            running.update(file.data[start:end])
            start = end
            if digest_over([*rest, running.hexdigest()]) in digests:
                files = [InputFile(f.name, f.data[:end] if f is file else f.data) for f in case.files]
                with suppress(InputError):
                    yield read_case(files, columns=case.columns)
    if digest_of(case) in digests:
        yield case
