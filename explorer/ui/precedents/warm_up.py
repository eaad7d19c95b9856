"""The model and the index are made ready on a thread of their own. Until they are, keywords answer."""

import os
import sys
import threading
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from pathlib import Path

import streamlit as st

from explorer.errors import LimitError, ModelUnavailableError
from explorer.model import Case, per_case
from explorer.search.precedents import PrecedentSearch
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import markup, tag

_WORTH_WAITING = 0.2
_NICENESS = 8


def _give_way() -> None:
    """Pages get the processor before this thread and those that it starts. Only Linux ranks threads."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)


class _WarmUp:
    def __init__(self, case: Case, home: Path) -> None:
        self.doing = "Loading the model"
        self.future: Future[None] = Future()
        threading.Thread(target=self._run, args=(case, home, current_settings().model)).start()
        wait([self.future], _WORTH_WAITING)

    def _run(self, case: Case, home: Path, model: str | None) -> None:
        def advance(done: int, total: int) -> None:
            # A daemon thread that is ended inside the model's library would abort the process.
            if not threading.main_thread().is_alive():
                raise CancelledError
            _give_way()
            self.doing = f"Indexing: {done:,} of {total:,} new texts"

        try:
            PrecedentSearch(case, home, model=model, progress=advance)
        except Exception as error:  # noqa: BLE001 - raised again on the page
            self.future.set_exception(error)
        else:
            self.future.set_result(None)


@per_case
def _started(case: Case) -> dict[Path, _WarmUp]:
    """By the folder of the index."""
    return {}


@st.fragment(run_every=1)
def _watch(warm_up: _WarmUp) -> None:
    if warm_up.future.done():
        st.rerun()
    markup.info(
        tag("b", "These results come from keyword search. "),
        f"Those by meaning replace them when they are ready. {warm_up.doing}…",
    )


def _by_meaning(case: Case) -> PrecedentSearch | None:
    if "no-model" in st.session_state:
        raise ModelUnavailableError(st.session_state["no-model"])
    home, started = visit.index_home(case), _started(case)
    warm_up = started.get(home) or started.setdefault(home, _WarmUp(case, home))
    if not warm_up.future.done():
        _watch(warm_up)
        return None
    if error := warm_up.future.exception():
        started.pop(home, None)
        raise error
    return PrecedentSearch(case, home, model=current_settings().model)


def search_of(case: Case, keyword: bool) -> PrecedentSearch:
    """By keyword if that is asked for, or else with a word on why."""
    try:
        if not keyword and (search := _by_meaning(case)):
            return search
    except (LimitError, ModelUnavailableError) as error:
        if isinstance(error, ModelUnavailableError):
            st.session_state["no-model"] = str(error)
        markup.warning(str(error), tag("b", " These results come from keyword search."))
    return PrecedentSearch(case, visit.library().workspace.home, keyword=True)
