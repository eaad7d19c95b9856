"""Long work that shows its progress and can be stopped.

It runs on a thread of its own, because Streamlit abandons the page's script at every click. While it runs it
belongs to the workspace, so that it outlasts a reload and any tab can join or stop it. A tab holds the latest
job of each key.
"""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from explorer.errors import ExplorerError
from explorer.limits import LIMITS
from explorer.server import visitor
from explorer.server.guests import OWN_MACHINE, Guest
from explorer.server.lifetime import STOPS
from explorer.server.streamlit_internals import on_toolbar_stop
from explorer.ui import visit
from explorer.workspace.results import About, KeptResults
from . import markup


class JobSettings(NamedTuple):
    """All that a result depends on. The work gets nothing else from the page, and is shown under no other."""

    version: object
    options: Mapping[str, Any]


@dataclass(eq=False)
class Job:
    key: str
    settings: JobSettings
    doing: str = ""
    about: About | None = None
    """What its result is kept as, if the workspace keeps it."""
    stop: threading.Event = field(default_factory=threading.Event)
    future: Future[Any] = field(default_factory=Future)
    share: float = 0.0
    overdue: threading.Event | None = None
    """None until it has its turn. Set if a demo's time for it ran out."""
    not_kept: ExplorerError | None = None
    watched: float = field(default_factory=time.monotonic)

    def run(self, work: Callable[..., Any], guest: Guest | None, kept: KeptResults | None) -> None:
        try:
            with guest.turn(self.stop) if guest else nullcontext(threading.Event()) as self.overdue:
                made = work(**self.settings.options, stop=self.stop, progress=self._advance)
                self._keep(made, guest, kept)
                self.future.set_result(made)
        except Exception as error:  # noqa: BLE001 - raised again by `awaited`, on the page
            self.future.set_exception(error)

    def _advance(self, done: int, total: int) -> None:
        self.share = min(done / max(total, 1), 1)
        # Nobody should pay for provider calls after closing the tab.
        if time.monotonic() - self.watched > LIMITS.unwatched_seconds:
            self.stop.set()

    def _keep(self, made: Any, guest: Guest | None, kept: KeptResults | None) -> None:
        if kept and self.about:
            try:
                if guest:
                    guest.check_room()
                kept.keep(self.about, made)
            except ExplorerError as error:
                self.not_kept = error

    def awaited(self) -> Any:
        """Its result. Until there is one, a progress bar and a Stop button."""
        slot = st.empty()
        if not wait([self.future], 0.3).done:
            with on_toolbar_stop(self.stop.set), slot.container(horizontal=True, vertical_alignment="center"):
                self._show_progress()
            slot.empty()
        if self.overdue and self.overdue.is_set():
            with slot:
                markup.warning(f"This reached the demo's time limit for one run. {OWN_MACHINE}")
        if self.not_kept:
            markup.warning(f"This result goes when you close the tab. {self.not_kept}")
        return self.future.result()

    def _show_progress(self) -> None:
        bar = st.empty()
        st.button("Stop and keep what is done", on_click=self.stop.set, icon=":material/stop:")
        while not wait([self.future], 0.2).done:
            self.watched = time.monotonic()
            doing = self.doing if self.overdue else "Waiting for other work on this demo server"
            bar.progress(self.share, f"{'Stopping' if self.stop.is_set() else doing}: {self.share:.0%}")


@dataclass
class HeldJob:
    job: Job
    settings: JobSettings | None = None
    """The page's, which it goes with. None until the fields that came back with it have been read."""


_under_way: dict[Job, Path] = {}
"""With the folder of each job's workspace."""


def held() -> dict[str, HeldJob]:
    """This tab's jobs, by key."""
    jobs: dict[str, HeldJob] = st.session_state.setdefault("jobs", {})
    return jobs


def under_way(version: object) -> list[Job]:
    own = visit.library().workspace.home
    return [job for job, home in list(_under_way.items()) if home == own and job.settings.version == version]


def start(
    key: str,
    settings: JobSettings,
    doing: str,
    work: Callable[..., Any],
    about: About | None = None,
    kept: KeptResults | None = None,
) -> None:
    """Run `work(**options, stop=, progress=)` in place of this tab's earlier job, or join the same one."""
    going_on = (job for job in under_way(settings.version) if not job.stop.is_set())
    job = next((job for job in going_on if job.key == key and job.settings == settings), None)
    earlier = held().get(key)
    if earlier and earlier.job is not job:
        earlier.job.stop.set()
    if job is None:
        job = Job(key, settings, doing, about)
        STOPS.add(job.stop)
        _under_way[job] = visit.library().workspace.home
        job.future.add_done_callback(lambda _: _under_way.pop(job))
        threading.Thread(target=job.run, args=(work, visitor.guest(), kept), daemon=True).start()
    held()[key] = HeldJob(job, settings)


def current(key: str, settings: JobSettings) -> Job | None:
    """This tab's job, if it goes with these settings. If they have changed, it says so."""
    holding = held().get(key)
    if holding is None or holding.job.settings.version != settings.version:
        return None
    holding.settings = holding.settings or settings
    if holding.settings == settings:
        return holding.job
    with markup.row():
        markup.line("Something has changed since the last run, so its result is not shown. Run it again.")
        if not holding.job.future.done():
            st.button("Stop it", on_click=holding.job.stop.set, type="tertiary")
    return None


def finished(key: str, version: object) -> Any:
    """The result that this tab holds, if it has ended well, without waiting. Show its settings with it."""
    holding = held().get(key)
    if holding is None or holding.job.settings.version != version:
        return None
    future = holding.job.future
    return future.result() if future.done() and not future.exception() else None
