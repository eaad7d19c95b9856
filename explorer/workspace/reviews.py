"""The review of a source: the ledgers of all its versions, with each entry placed on today's records."""

import hashlib
import heapq
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from operator import attrgetter

import msgspec

from explorer.errors import ArgumentError, ExplorerError, WorkspaceError
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.inputs.archives import unpack
from explorer.model import Case
from explorer.review.entries import (
    Act,
    Carried,
    Entry,
    Retraction,
    SampleAct,
    digest_of,
    digest_over,
    refs_in,
)
from explorer.review.overlay import check_act, placed, ref_in
from explorer.review.recognition import Finder
from .ledger import Ledger, Review
from .store import Workspace
from .versions import Version, Versions

_FILES_TRIED = 8


class SourceReview:
    def __init__(
        self, workspace: Workspace, case: Case, case_id: str | None = None, place: str | None = None
    ) -> None:
        self._workspace, self.case, self.digest = workspace, case, digest_of(case)
        self._case_id, self._place, self._finder = case_id, place, Finder(case)
        self.versions = Versions(workspace)

    def register(self) -> None:
        """Make this version known, after any that was reviewed before versions were kept."""
        known = {version.digest for version in self.versions.all()}
        if self.digest not in known:
            folder = self._workspace.home / "ledgers"
            if unknown := {path.stem for path in folder.glob("*.sqlite")} - known - {self.digest}:
                uploads = () if known else _uploads_among(self._workspace, unknown)
                for earlier, case_id in (*uploads, *_beginnings_among(self.case, unknown)):
                    SourceReview(self._workspace, earlier, case_id, case_id)._adopt()
            self._adopt()
        self.versions.add(self.case, self._case_id, self._place)

    def earlier_versions(self) -> list[Version]:
        """The latest first."""
        self.register()
        source = self.versions.of_source(self.digest)
        return [*takewhile(lambda version: version.digest != self.digest, source)][::-1]

    def _adopt(self) -> None:
        for entry in Ledger(self._workspace, self.digest).read().entries:
            self._keep_seen(entry.act)
        self.versions.add(self.case, self._case_id, self._place)

    def _keep_seen(self, act: Act) -> None:
        if refs := [(named, ref) for named in refs_in(act) if (ref := ref_in(self.case, named))]:
            self.versions.keep_seen(self.case, refs, whole=not isinstance(act, SampleAct))

    def append(self, reviewer: str, act: Act) -> Entry:
        """What the reviewer saw is on disk first, so that an entry can always be carried on."""
        if not (reviewer := reviewer.strip()):
            raise ArgumentError("Enter your name first. Every entry says who made it.")
        check_act(self.case, act)
        if isinstance(act, Retraction):
            _check_retraction(self.read(), reviewer, act)
        self.register()
        self._keep_seen(act)
        return Ledger(self._workspace, self.digest).append(reviewer, act)

    def read(self) -> Review:
        """Every entry, the oldest first. In a workspace that has no review, it writes nothing."""
        own = Ledger(self._workspace, self.digest).read()
        if not (self._workspace.home / "ledgers").is_dir():
            return own
        chains, breaks = [], list(own.breaks)
        try:
            self.register()
            source, kin = self.versions.of_source(self.digest), self.versions.kin_of(self.digest)
        except WorkspaceError as error:
            return Review(own.entries, (*breaks, f"The entries of other versions are left out. {error}"))
        for version in source:
            if version.digest == self.digest:
                chains.append(own.entries)
                continue
            try:
                entries, faults = Ledger(self._workspace, version.digest).read()
                chains.append(tuple(self._carried(entries, version, version.digest in kin)))
            except WorkspaceError as error:
                faults = (str(error),)
            breaks += [f"{fault} That is in the ledger of {version}." for fault in faults]
        return Review(tuple(heapq.merge(*chains, key=attrgetter("at"))), tuple(breaks))

    def _carried(self, entries: tuple[Entry, ...], version: Version, is_kin: bool) -> Iterator[Entry]:
        seen = self.versions.seen(version.digest) if entries else {}
        for entry in entries:
            records = tuple(seen.get(ref) for ref in refs_in(entry.act))
            carried = Carried(version.digest, str(version), is_kin, records)
            yield placed(self._finder, msgspec.structs.replace(entry, carried=carried))

    def doubts(self) -> list[tuple[Version, int]]:
        """The reviewed logs that this one may continue, each with the number of its entries."""
        counted = [
            (
                version,
                sum(
                    len(Ledger(self._workspace, each.digest).read().entries)
                    for each in self.versions.of_source(version.digest)
                ),
            )
            for version in self.versions.in_doubt(self.digest)
        ]
        return [(version, entries) for version, entries in counted if entries]


def _check_retraction(review: Review, reviewer: str, act: Retraction) -> None:
    target = next((entry for entry in review.entries if entry.hash == act.entry), None)
    if target is None or isinstance(target.act, Retraction):
        raise ArgumentError("There is no such entry to retract. Pick one from the list.")
    if target.reviewer != reviewer:
        raise ArgumentError(f"That entry is {target.reviewer}'s, and only they can retract it. Add a note.")


def stored_digest(workspace: Workspace, case_id: str) -> str:
    """That of an upload's case, without reading its records."""
    files = unpack(workspace.originals(workspace.manifest(case_id)))[0]
    return digest_over(file.sha256 for file in files)


def _uploads_among(workspace: Workspace, digests: set[str]) -> Iterator[tuple[Case, str | None]]:
    for case_id in reversed(workspace.case_ids()):
        with suppress(ExplorerError):
            if stored_digest(workspace, case_id) in digests:
                manifest = workspace.manifest(case_id)
                yield read_case(workspace.originals(manifest), columns=manifest.columns), case_id


def _beginnings_among(case: Case, digests: set[str]) -> Iterator[tuple[Case, str | None]]:
    """A served log was never copied. If one of its files has only grown, its first lines are that version."""
    for file in case.files if len(case.files) <= _FILES_TRIED else ():
        rest = [other for other in case.files if other is not file]
        hashes, running, start = [other.sha256 for other in rest], hashlib.sha256(), 0
        while end := file.data.find(b"\n", start) + 1:
            running.update(file.data[start:end])
            start = end
            if digest_over([*hashes, running.hexdigest()]) in digests:
                files = [InputFile(f.name, f.data[:end] if f is file else f.data) for f in case.files]
                with suppress(ExplorerError):
                    yield read_case(files, columns=case.columns), None
