"""Long work that shows its progress and can be stopped.

It runs on a thread of its own, because Streamlit abandons the page's script at every click.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from explorer.limits import LIMITS
from explorer.server import visitor
from explorer.server.guests import OWN_MACHINE
from . import markup


@dataclass
class _Job:
    case_id: str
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


def start(key: str, case_id: str, doing: str, work: Callable[..., Any]) -> None:
    """Run `work(stop=, progress=)`, in place of any earlier job of this key."""
    if earlier := st.session_state.get(key):
        earlier.stop.set()
    job = st.session_state[key] = _Job(case_id, doing)
    guest = visitor.guest()

    def run() -> None:
        try:
            with guest.turn(job.stop) if guest else nullcontext(threading.Event()) as job.overdue:
                job.future.set_result(work(stop=job.stop, progress=job.advance))
        except Exception as error:  # noqa: BLE001 - raised again by `result`, on the page
            job.future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()


def result(key: str, case_id: str) -> Any:
    """Wait for this case's job, with a progress bar and a Stop button. None if none was started."""
    slot = st.empty()
    job: _Job | None = st.session_state.get(key)
    if job is None or job.case_id != case_id:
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


def finished(key: str, case_id: str) -> Any:
    """The result of this case's job if it has ended well, without waiting."""
    job: _Job | None = st.session_state.get(key)
    ended = job and job.case_id == case_id and job.future.done() and not job.future.exception()
    return job.future.result() if job and ended else None
