"""Replays, sweeps and ablations belong to the workspace, so they outlast a tab.

`result=ID` in the address names one. A tab that arrives with it gets the fields back as they stood, which are
those whose keys start with `set-`, and then the progress or the result.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from explorer.errors import ExplorerError
from explorer.phrases import count
from explorer.server import visitor
from explorer.server.open_case import OpenCase
from explorer.ui import shell, visit
from explorer.ui.widgets import jobs, markup, muted, tag
from explorer.ui.widgets.tables import page_of
from explorer.workspace.results import About, KeptResults, Result, ResultKind

_A_PAGE = 10


@dataclass(eq=False)
class _Run:
    about: About
    job: jobs.Job
    home: Path
    not_kept: list[str] = field(default_factory=list)


@dataclass
class _Held:
    """The run that a tab shows in one view."""

    run: _Run
    under: jobs.Given | None
    """The page's settings that it goes with. None until the fields that were given back have been read."""


_under_way: dict[str, _Run] = {}


def kept_for(opened: OpenCase) -> KeptResults:
    """A view may have narrowed its case to one graph, and a version is known by all."""
    return KeptResults(visit.source_review(visit.library().open(opened.id)))


def _running(opened: OpenCase) -> list[_Run]:
    place = visit.library().workspace.home, opened.version
    return [run for run in list(_under_way.values()) if (run.home, run.job.given.case) == place]


def _held() -> dict[str, _Held]:
    held: dict[str, _Held] = st.session_state.setdefault("runs", {})
    return held


def start(
    kind: ResultKind,
    opened: OpenCase,
    given: jobs.Given,
    settings: str,
    doing: str,
    work: Callable[..., Result],
) -> None:
    """In place of this tab's earlier run of that kind. If the same is under way already, it is joined."""
    running = (run for run in _running(opened) if not run.job.stop.is_set())
    run = next((run for run in running if (run.about.kind, run.job.given) == (kind, given)), None)
    if (earlier := _held().get(kind)) and earlier.run is not run:
        earlier.run.job.stop.set()
    if run is None:
        form = {key: value for key, value in st.session_state.to_dict().items() if key.startswith("set-")}
        names = (
            ("graph", "node", "reply")
            if given.options.get("node")
            else ("graph",) * bool(given.options.get("graph"))
        )
        link = {name: visit.get(name) for name in names} | {"graph": given.options["graph"]} if names else {}
        now = datetime.now(UTC).replace(microsecond=0)
        about = About(secrets.token_hex(8), kind, now, settings, msgspec.to_builtins(form), link)
        run = _under_way[about.id] = _Run(about, jobs.Job(given, doing), visit.library().workspace.home)
        run.job.future.add_done_callback(lambda _: _under_way.pop(about.id))
        run.job.start(_keeping(run, kept_for(opened), work))
    _held()[kind] = _Held(run, given)


def _keeping(run: _Run, kept: KeptResults, work: Callable[..., Result]) -> Callable[..., Result]:
    guest = visitor.guest()

    def keeping(**options: Any) -> Result:
        made = work(**options)
        try:
            if guest:
                guest.check_room()
            kept.keep(run.about, made)
        except ExplorerError as error:
            run.not_kept.append(f"This result goes when you close the tab. {error}")
        return made

    return keeping


def reopen(opened: OpenCase) -> None:
    """Take up the run that the address names. It comes before the page's fields."""
    wanted = visit.get("result")
    if not wanted or any(held.run.about.id == wanted for held in _held().values()):
        return None
    run = next((run for run in _running(opened) if run.about.id == wanted), None)
    if run is None:
        about = next((about for about in kept_for(opened).listed() if about.id == wanted), None)
        if about is None:
            visit.update(result=None)
            return markup.warning(
                "The link names a result that this workspace does not hold for these files. "
                "It was deleted, or the server stopped before it was finished. Run it again."
            )
        run = _Run(about, jobs.Job(jobs.Given(opened.version, {}), ""), visit.library().workspace.home)
        run.job.future.set_result(kept_for(opened).read(about))
    _held()[run.about.kind] = _Held(run, None)
    for key in [key for key in st.session_state.to_dict() if key.startswith("set-")]:
        del st.session_state[key]
    st.session_state.update(msgspec.to_builtins(run.about.form))
    elsewhere = run.about.link.get("graph") not in (None, visit.get("graph"))
    return visit.update(view=run.about.kind, **({"node": None} if elsewhere else {}) | run.about.link)


def result(kind: ResultKind, given: jobs.Given) -> Any:
    """Wait for the run of these settings. None if there is none."""
    held = _held().get(kind)
    with st.container():
        if held is None or held.run.job.given.case != given.case:
            return visit.update(result=None)
        held.under = held.under or given
        if held.under != given:
            held.run.job.say_outdated()
            return visit.update(result=None)
        visit.update(result=held.run.about.id)
        made = held.run.job.awaited()
        markup.line(f"{held.run.about}.")
        for fault in held.run.not_kept:
            markup.warning(fault)
        return made


def finished(kind: ResultKind, case: object) -> Any:
    """The result that this tab holds, if it has ended well, without waiting. Show its settings with it."""
    held = _held().get(kind)
    job = held.run.job if held else None
    ended = job and job.given.case == case and job.future.done() and not job.future.exception()
    return job.future.result() if job and ended else None


def under_way(opened: OpenCase, view: str) -> None:
    """Work that this tab did not start is spending calls too, so it stands above the fields."""
    own = [held.run for held in _held().values() if held.run.about.kind == view]
    for run in (run for run in _running(opened) if run not in own):
        with markup.row(wrap=False):
            markup.show(tag("b", "Under way. "), muted(f"{run.about}."))
            st.button("Show it", key=f"show-{run.about.id}", on_click=_open, args=(run.about,))
            st.button("Stop", key=f"stop-{run.about.id}", on_click=run.job.stop.set, icon=":material/stop:")


def _open(about: About) -> None:
    _held().pop(about.kind, None)
    visit.update(result=about.id)


def kept_list(opened: OpenCase) -> None:
    def delete(about: About) -> None:
        with shell.errors_shown():
            kept_for(opened).delete(about.id)
            if (held := _held().get(about.kind)) and held.run.about.id == about.id:
                del _held()[about.kind]
                visit.update(result=None)

    if listed := kept_for(opened).listed():
        with st.expander("Kept results", key="kept-results"):
            markup.line(f"{count(len(listed), 'result')} for these files. A report includes them.")
            for about in listed[page_of(len(listed), _A_PAGE, "kept-page")]:
                with markup.row(wrap=False):
                    markup.show(f"{about}.")
                    st.button("Open", key=f"open-{about.id}", on_click=_open, args=(about,))
                    st.button("Delete", key=f"delete-{about.id}", on_click=delete, args=(about,))
