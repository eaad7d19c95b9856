"""Long work that shows its progress and can be stopped.

It runs on a thread of its own, because Streamlit abandons the page's script at every click.
"""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st

from explorer.limits import LIMITS
from explorer.server import visitor
from explorer.server.guests import OWN_MACHINE
from . import markup


class Given(NamedTuple):
    """All that a result depends on. The work gets nothing else from the page, and is shown under no other."""

    case: object
    options: Mapping[str, Any]


@dataclass
class _Job:
    given: Given
    doing: str
    stop: threading.Event = field(default_factory=threading.Event)
    future: Future[Any] = field(default_factory=Future)
    share: float = 0.0
    overdue: threading.Event | None = None
    """None until it has its turn. Set if a demo's time for it ran out."""
    watched: float = field(default_factory=time.monotonic)

    def advance(self, done: int, total: int) -> None:
        self.share = done / max(total, 1)
        # Nobody should pay for provider calls after closing the tab.
        if time.monotonic() - self.watched > LIMITS.unwatched_seconds:
            self.stop.set()


def start(key: str, given: Given, doing: str, work: Callable[..., Any]) -> None:
    """Run `work(**options, stop=, progress=)`, in place of any earlier job of this key."""
    if earlier := st.session_state.get(key):
        earlier.stop.set()
    job = st.session_state[key] = _Job(given, doing)
    guest = visitor.guest()

    def run() -> None:
        try:
            with guest.turn(job.stop) if guest else nullcontext(threading.Event()) as job.overdue:
                job.future.set_result(work(**given.options, stop=job.stop, progress=job.advance))
        except Exception as error:  # noqa: BLE001 - raised again by `result`, on the page
            job.future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()


def result(key: str, given: Given) -> Any:
    """Wait for the job of these settings, with a progress bar and a Stop button. None if none was started."""
    slot = st.empty()
    job: _Job | None = st.session_state.get(key)
    if job is None or job.given.case != given.case:
        return None
    if job.given != given:
        with slot.container(horizontal=True, vertical_alignment="center"):
            markup.line("Something has changed since the last run, so its result is not shown. Run it again.")
            if not job.future.done():
                st.button("Stop it", on_click=job.stop.set, type="tertiary")
        return None
    if not wait([job.future], 0.3).done:
        with slot.container(horizontal=True, vertical_alignment="center"):
            bar = st.empty()
            st.button("Stop and keep what is done", on_click=job.stop.set, icon=":material/stop:")
        while not wait([job.future], 0.2).done:
            job.watched = time.monotonic()
            doing = job.doing if job.overdue else "Waiting for other work on this demo server"
            bar.progress(job.share, f"{'Stopping' if job.stop.is_set() else doing}: {job.share:.0%}")
        slot.empty()
    if job.overdue and job.overdue.is_set():
        with slot:
            markup.warning(f"This reached the demo's time limit for one run. {OWN_MACHINE}")
    return job.future.result()


def finished(key: str, case: object) -> Any:
    """The result of this case's job if it has ended well, without waiting. Show its settings with it."""
    job: _Job | None = st.session_state.get(key)
    ended = job and job.given.case == case and job.future.done() and not job.future.exception()
    return job.future.result() if job and ended else None
