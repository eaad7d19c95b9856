"""What reviewers have done on the source of an open case: its entries, its rules and its checkpoint."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

from msgspec import structs

from explorer.errors import ArgumentError, WorkspaceError
from explorer.model import Case
from explorer.review.entries import Act, Deleted, Entry, FindingAct, OnNode, Retraction, Review, refs_in
from explorer.review.kinship import Key, Likeness, is_timed
from explorer.review.news import Inventory
from explorer.review.overlay import check_act, placed
from explorer.review.recognition import Place, ReviewedRecord, is_on_other_sheet
from explorer.statements import stated
from . import joins, sources
from .database import Workspace, packed
from .ledger import Ledger
from .sources import Version

_INVENTORY = "FROM settings WHERE version = ? AND name = 'inventory ' || ?"


class SourceReview:
    """It holds no state but what follows from the case, since others may write at any time."""

    def __init__(
        self, workspace: Workspace, case: Case, place: str | None = None, case_id: str | None = None
    ) -> None:
        """`place` is where the files are, if not in an upload. `case_id` is for a case that a page shows."""
        self.workspace, self.case = workspace, case
        self._place, self._case_id = place, case_id
        self.digest = sources.identity_of(case, place == sources.INGESTED)[0]
        self.sheet = (case.columns and case.columns.sheet) or ""
        self.matcher = sources.matcher_of(case)
        self._likenesses: dict[str, dict[Key, Likeness]] = {}

    def register(self, *, is_reviewed: bool = False) -> Version:
        is_reviewed = is_reviewed or self._case_id is not None
        return sources.register(
            self.workspace, self.case, self._place, self._case_id, is_reviewed=is_reviewed
        )

    def versions(self) -> list[Version]:
        """Those of its source, the earliest first. Only to look at unrelated files leaves no trace."""
        is_shown = self._case_id is not None and self.workspace.path.exists()
        if not (is_shown or sources.is_related(self.workspace, self.case, self._place)):
            return []
        return joins.source_of(self.workspace, self.register().digest)

    def append(self, reviewer: str, act: Act, *, is_signed_in: bool = False) -> Entry:
        if not (reviewer := reviewer.strip()):
            raise ArgumentError("Enter your name first. Every entry says who made it.")
        check_act(self.case, act)
        with_fields = isinstance(act, OnNode)
        seen = [self.matcher.as_reviewed(ref, with_fields=with_fields) for ref in refs_in(act)]
        # A retraction stands in the chain of what it takes back, so that nothing can part the two.
        digest = self._retracted(reviewer, act).version if isinstance(act, Retraction) else self.digest
        self.register(is_reviewed=True)
        with self.workspace.transaction():
            source = joins.source_of(self.workspace, digest)[0].source
            entry = Ledger(self.workspace, source).append(digest, reviewer, act, seen, is_signed_in)
        return placed(self.matcher, entry)

    def _retracted(self, reviewer: str, act: Retraction) -> Entry:
        target = next((entry for entry in self.read().entries if entry.hash == act.entry), None)
        if target is None or isinstance(target.act, Retraction):
            raise ArgumentError("There is no such entry to retract. Pick one from the list.")
        if target.reviewer != reviewer:
            raise ArgumentError(
                f"That entry is {target.reviewer}'s, and only they can retract it. Add a note."
            )
        return target

    def read(self) -> Review:
        """The entries of its source, and those that an overlapping one has about the records here."""
        if not self.versions():
            return Review()
        with self.workspace.transaction(writing=False):
            versions = {version.digest: version for version in sources.versions_where(self.workspace, "1")}
            own = joins.source_of(self.workspace, self.digest)
            source = own[0].source
            ledgers, breaks = [Ledger(self.workspace, source).read()], []
            for other in sources.related(self.workspace, source, *sources.OVERLAPS):
                try:
                    ledgers.append(Ledger(self.workspace, other.source).read())
                except WorkspaceError as error:
                    breaks.append(stated("quoted", text=error))
        shown = [list(self._shown(ledger.entries, versions)) for ledger in ledgers]
        return Review(
            entries=tuple(heapq.merge(*shown, key=attrgetter("at"))),
            breaks=(*breaks, *(fault for ledger in ledgers for fault in ledger.breaks)),
            elsewhere=sum(len(ledger.entries) for ledger in ledgers) - sum(map(len, shown)),
            superseded_at=None
            if own[-1].digest == self.digest
            else datetime.fromisoformat(own[-1].opened_at),
        )

    def _shown(self, entries: tuple[Entry, ...], versions: dict[str, Version]) -> Iterator[Entry]:
        here, shown, left_out = versions[self.digest], set[str](), set[str]()
        for entry in entries:
            version = versions.get(entry.version, here)
            is_own = version.source == here.source
            likenesses = [self._likeness(version, was) for was in entry.seen]
            within = {name for found in likenesses if is_own or found.is_certain for name in found.recordings}
            entry = structs.replace(
                entry,
                written_on=None if version == here else str(version),
                within=tuple(sorted(within)),
                after_gap=entry.after_gap or entry.previous in left_out,
            )
            entry = placed(self.matcher, entry)
            if isinstance(entry.act, Retraction):
                belongs = entry.act.entry in shown or (is_own and entry.act.entry not in left_out)
            elif isinstance(entry.act, Deleted) or any(self._is_on_other_sheet(was) for was in entry.seen):
                belongs = False
            elif is_own:
                belongs = entry.fate != "gone" or self._was_removed(entry, version, here)
            else:
                enough = any if isinstance(entry.act, FindingAct) else all
                belongs = bool(likenesses) and enough(map(_is_here, entry.seen, likenesses, entry.places))
            (shown if belongs else left_out).add(entry.hash)
            if belongs:
                yield entry

    def _was_removed(self, entry: Entry, version: Version, here: Version) -> bool:
        """Whether its record has left the log, rather than being in a part that is not open."""
        if version == here:
            return all(was.recording for was in entry.seen)
        if any(self._likeness(version, was).evidence == "sure" for was in entry.seen):
            return True
        has_a_part = any(found.is_certain for found in self._likenesses_to(version).values())
        is_on_this_sheet = all(was.sheet in (None, self.sheet) for was in entry.seen)
        stood_here = self.workspace.rows(
            "SELECT 1 FROM places WHERE place = ? AND version = ?", self._place, version.digest
        )
        is_all_of_it = bool(stood_here or version.title == here.title) and is_on_this_sheet
        return version.number < here.number and (is_all_of_it or not has_a_part)

    def _likenesses_to(self, version: Version) -> dict[Key, Likeness]:
        if version.digest not in self._likenesses:
            outlines = sources.outlines_of(self.workspace, version.digest)
            self._likenesses[version.digest] = self.matcher.likenesses(outlines)
        return self._likenesses[version.digest]

    def _likeness(self, version: Version, was: ReviewedRecord) -> Likeness:
        return self._likenesses_to(version).get(was.key, Likeness("none"))

    def _is_on_other_sheet(self, was: ReviewedRecord) -> bool:
        tables = self.matcher.tables
        return bool(tables) and all(is_on_other_sheet(was, table) for table in tables)

    def doubts(self) -> list[joins.Doubt]:
        return joins.doubts_about(self.workspace, self.register()) if self.versions() else []

    def answer(self, *, is_same_log: bool) -> Version:
        return joins.answer(self.workspace, self.register(), is_same_log=is_same_log)

    def setting(self, name: str) -> bytes | None:
        """The `rules` or the `checkpoint` of its source."""
        versions = self.versions()
        kept = joins.setting_of(self.workspace, versions[0].source, name) if versions else None
        return kept[1] if kept else None

    def setting_of_version(self, name: str) -> bytes | None:
        kept: bytes | None = self.workspace.value(
            "SELECT data FROM settings WHERE version = ? AND name = ?", self.digest, name
        )
        return kept

    def keep_setting(self, name: str, data: bytes) -> None:
        self.register(is_reviewed=True)
        self.workspace.run("REPLACE INTO settings VALUES (?, ?, ?)", self.digest, name, data)

    def drop_setting(self, name: str) -> None:
        if kept := joins.setting_of(self.workspace, self.register().source, name):
            self.workspace.run("DELETE FROM settings WHERE rowid = ? AND data = ?", *kept)

    def has_inventory(self, digest: str) -> bool:
        return bool(self.workspace.rows(f"SELECT 1 {_INVENTORY}", digest, self.sheet))

    def inventory(self, digest: str) -> Inventory | None:
        """Of a version of this source, on the sheet that is open."""
        data = self.workspace.value(f"SELECT data {_INVENTORY}", digest, self.sheet)
        return self.workspace.unpacked(data, Inventory) if data else None

    def keep_inventory(self, inventory: Inventory) -> None:
        row = self.register().digest, f"inventory {self.sheet}", packed(inventory)
        self.workspace.run("REPLACE INTO settings VALUES (?, ?, ?)", *row)


def _is_here(was: ReviewedRecord, likeness: Likeness, place: Place) -> bool:
    """Whether a record of an overlapping log is among those that the two share."""
    if likeness.evidence == "sure":
        return True
    return place.ref is not None and (likeness.is_certain or is_timed(was.time, was.columns is not None))
