"""The visitors of a demo: a temporary workspace for each, within quotas."""

import secrets
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cachetools import LRUCache
from filelock import FileLock

from explorer.errors import AccessError, LimitError
from explorer.formats.loader import read_case
from explorer.ingestion.decisions import ingested_uploads
from explorer.inputs import InputFile
from explorer.inputs.archives import unpack
from explorer.inputs.files import Budget, unpacked_size
from explorer.limits import LIMITS, MB, Quotas
from explorer.model import Case, Progress, unwatched
from explorer.model.columns import Columns
from explorer.phrases import count
from explorer.workspace import uploads
from explorer.workspace.database import Workspace
from .library import Library, forget
from .open_case import OpenCase

OWN_MACHINE = "Run Decision Explorer on your own machine, where this limit does not apply."
_PREFIX = "decision-explorer-demo-"


@dataclass
class Stay:
    """One person's time at a browser. It outlasts an empty workspace, which a reload may lose."""

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    name: str = ""
    """The one that their review carries."""


@dataclass(eq=False)
class Guest:
    workspace: Workspace
    quotas: Quotas
    processors: threading.Semaphore
    """Shared by all guests."""
    active_at: float
    connected_at: float
    downloads: deque[str] = field(default_factory=lambda: deque(maxlen=LIMITS.downloads_remembered))
    """The files that this guest's pages have offered."""
    _busy: threading.Semaphore = field(default_factory=threading.Semaphore)
    _stops: set[threading.Event] = field(default_factory=set)
    _has_left: bool = False

    def check_room(self, adding: int = 0) -> None:
        used = 0
        for path in self.workspace.home.rglob("*"):
            with suppress(FileNotFoundError):
                used += path.stat().st_size if path.is_file() else 0
        if used + adding > self.quotas.workspace_bytes:
            raise LimitError(
                f"Your demo workspace is full: it holds {self.quotas.workspace_bytes / MB:g} MB. "
                "End your visit to empty it."
            )

    def check_indexing(self, case: Case) -> None:
        if case.decision_count > self.quotas.decisions_indexed:
            raise LimitError(
                f"This demo indexes {count(self.quotas.decisions_indexed, 'decision')} for search by "
                f"meaning, and the case has {case.decision_count:,}. {OWN_MACHINE}"
            )
        self.check_room()

    def check_ingesting(self) -> None:
        if len(ingested_uploads(self.workspace)) >= self.quotas.uploads_ingested:
            most = count(self.quotas.uploads_ingested, "upload")
            raise LimitError(f"This demo gathers the traces of {most}. {OWN_MACHINE}")
        self.check_room()

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[threading.Event]:
        """Wait for a processor, behind this guest's other work. `stop` is set when the turn's time is up.

        Yields an event that says whether that happened.
        """
        overdue = threading.Event()

        def time_is_up() -> None:
            overdue.set()
            stop.set()

        with ExitStack() as held:
            self._stops.add(stop)
            held.callback(self._stops.discard, stop)
            for queue in (self._busy, self.processors):
                while not queue.acquire(timeout=0.1):
                    if stop.is_set():
                        raise LimitError("It was stopped while it waited for its turn. Start it again.")
                held.callback(queue.release)
            timer = threading.Timer(self.quotas.work_seconds, time_is_up)
            timer.daemon = True
            timer.start()
            held.callback(timer.cancel)
            try:
                yield overdue
            finally:
                # Work that was cut short by the leaving may have written its last replies since.
                if self._has_left:
                    shutil.rmtree(self.workspace.home, ignore_errors=True)

    def leave(self) -> None:
        self._has_left = True
        for stop in list(self._stops):
            stop.set()
        forget(self.workspace)
        shutil.rmtree(self.workspace.home, ignore_errors=True)


@dataclass(frozen=True, kw_only=True)
class GuestLibrary(Library):
    guest: Guest

    def add(
        self,
        files: Sequence[InputFile],
        snapshot_times: Mapping[str, str] | None = None,
        progress: Progress = unwatched,
        columns: Columns | None = None,
        case_id: str | None = None,
    ) -> OpenCase:
        quotas = self.guest.quotas
        stored = [upload.id for upload in uploads.listed(self.workspace)]
        with self.guest.turn(threading.Event()):
            is_new = (case_id or uploads.id_of(files)) not in stored
            if is_new and len(stored) >= quotas.cases:
                raise LimitError(
                    f"A demo workspace holds {count(quotas.cases, 'upload')}. End your visit to empty it."
                )
            _check_size(files, quotas, columns)
            if is_new:
                self.guest.check_room(sum(file.size for file in files))
            return super().add(files, snapshot_times, progress, columns, case_id)


def _check_size(files: Sequence[InputFile], quotas: Quotas, columns: Columns | None) -> None:
    limits = replace(LIMITS, file_bytes=quotas.case_bytes, case_bytes=quotas.case_bytes, files=quotas.files)
    try:
        for file in unpack(files, limits)[0]:
            Budget(limits).check(file.name, unpacked_size(file))
    except LimitError as error:
        raise LimitError(f"{error} That is this demo's limit, after unpacking. {OWN_MACHINE}") from None
    case = read_case(files, columns=columns)
    known = sum(len(snapshot.graph.nodes) for snapshot in case.snapshots if snapshot.graph)
    if (nodes := case.census.nodes + known) > quotas.nodes:
        raise LimitError(f"The case has {nodes:,} nodes, and this demo opens {quotas.nodes:,}. {OWN_MACHINE}")


class Guests:
    def __init__(self, quotas: Quotas) -> None:
        self.quotas = quotas
        _remove_abandoned()
        self._root = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._in_use = FileLock(self._root / "in-use", thread_local=False)
        self._in_use.acquire()
        self.common = self._root / "common"
        """Holds the search index of the cases that everybody can open."""
        self.has_model = False
        self._guests: dict[str, Guest] = {}
        self._stays: LRUCache[str, Stay] = LRUCache(LIMITS.browsers_remembered)
        self._lock = threading.Lock()
        self._processors = threading.Semaphore(quotas.working_at_once)

    def get(self, browser: str) -> Guest | None:
        return self._guests.get(browser)

    def admit(self, browser: str, now: float) -> Guest:
        with self._lock:
            if browser not in self._guests:
                if len(self._guests) >= self.quotas.visitors:
                    raise AccessError(
                        f"This demo is full: it takes {count(self.quotas.visitors, 'visitor')} at a time. "
                        "Reload the page in a few minutes."
                    )
                workspace = Workspace(self._root / "guests" / secrets.token_hex(8))
                self._guests[browser] = Guest(workspace, self.quotas, self._processors, now, now)
            guest = self._guests[browser]
            guest.active_at = guest.connected_at = now
        return guest

    def stay(self, browser: str) -> Stay:
        with self._lock:
            return self._stays.setdefault(browser, Stay())

    def hand_to(self, browser: str, name: str) -> None:
        """Somebody who signs in after another's sign-in has run out does not get their workspace."""
        if self.stay(browser).name not in ("", name):
            self.dismiss(browser)
        self.stay(browser).name = name

    def dismiss(self, browser: str) -> None:
        with self._lock:
            self._stays.pop(browser, None)
            if guest := self._guests.pop(browser, None):
                guest.leave()

    def sweep(self, here: set[str], now: float) -> bool:
        """Remove the guests who have left. True if any of them had stored something."""
        stored = False
        with self._lock:
            for browser, guest in list(self._guests.items()):
                if browser in here:
                    guest.connected_at = now
                has_files = guest.workspace.home.exists()
                # Somebody with nothing to lose need not keep a newcomer out.
                patience = self.quotas.absent_seconds if has_files else 0
                is_idle = now - guest.active_at > self.quotas.idle_seconds
                if now - guest.connected_at > patience or is_idle:
                    self._guests.pop(browser).leave()
                    stored |= has_files
                    if has_files or is_idle:
                        self._stays.pop(browser, None)
            # Work that was under way when its guest left may have written once more.
            homes = {guest.workspace.home for guest in self._guests.values()}
            for folder in set(self._root.glob("guests/*")) - homes:
                forget(Workspace(folder))
                shutil.rmtree(folder, ignore_errors=True)
        return stored

    def close(self) -> None:
        for browser in list(self._guests):
            self.dismiss(browser)
        self._in_use.release()
        shutil.rmtree(self._root, ignore_errors=True)


def _remove_abandoned() -> None:
    """Delete what a demo server left when it was killed. A running one holds its lock."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/in-use"):
        with suppress(OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)
