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


@dataclass(eq=False)
class Job:
    given: Given
    doing: str
    stop: threading.Event = field(default_factory=threading.Event)
    future: Future[Any] = field(default_factory=Future)
    share: float = 0.0
    overdue: threading.Event | None = None
    """None until it has its turn. Set if a demo's time for it ran out."""
    watched: float = field(default_factory=time.monotonic)

    def advance(self, done: int, total: int) -> None:
        self.share = min(done / max(total, 1), 1)
        # Nobody should pay for provider calls after closing the tab.
        if time.monotonic() - self.watched > LIMITS.unwatched_seconds:
            self.stop.set()

    def start(self, work: Callable[..., Any]) -> None:
        """Run `work(**options, stop=, progress=)`."""
        guest = visitor.guest()

        def run() -> None:
            try:
                with guest.turn(self.stop) if guest else nullcontext(threading.Event()) as self.overdue:
                    self.future.set_result(work(**self.given.options, stop=self.stop, progress=self.advance))
            except Exception as error:  # noqa: BLE001 - raised again by `awaited`, on the page
                self.future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()

    def awaited(self) -> Any:
        """Its result. Until there is one, a progress bar and a Stop button."""
        slot = st.empty()
        if not wait([self.future], 0.3).done:
            with slot.container(horizontal=True, vertical_alignment="center"):
                bar = st.empty()
                st.button("Stop and keep what is done", on_click=self.stop.set, icon=":material/stop:")
            while not wait([self.future], 0.2).done:
                self.watched = time.monotonic()
                doing = self.doing if self.overdue else "Waiting for other work on this demo server"
                bar.progress(self.share, f"{'Stopping' if self.stop.is_set() else doing}: {self.share:.0%}")
            slot.empty()
        if self.overdue and self.overdue.is_set():
            with slot:
                markup.warning(f"This reached the demo's time limit for one run. {OWN_MACHINE}")
        return self.future.result()

    def say_outdated(self) -> None:
        with markup.row():
            markup.line("Something has changed since the last run, so its result is not shown. Run it again.")
            if not self.future.done():
                st.button("Stop it", on_click=self.stop.set, type="tertiary")


def start(key: str, given: Given, doing: str, work: Callable[..., Any]) -> None:
    """A job that lasts as long as the tab does, in place of any earlier one of this key."""
    if earlier := st.session_state.get(key):
        earlier.stop.set()
    st.session_state[key] = Job(given, doing)
    st.session_state[key].start(work)


def result(key: str, given: Given) -> Any:
    """None if no job was started with these settings."""
    job: Job | None = st.session_state.get(key)
    with st.container():
        if job and job.given == given:
            return job.awaited()
        if job and job.given.case == given.case:
            job.say_outdated()
    return None
