"""Replays, sweeps and ablations stay in the workspace, and `result=ID` in the address names one.

A tab that arrives with it gets the fields back as they stood, which are those whose keys start with `set-`,
and then the progress or the result.
"""

import secrets
from datetime import UTC, datetime

import msgspec
import streamlit as st

from explorer.phrases import count
from explorer.server.open_case import OpenCase
from explorer.ui import shell, visit
from explorer.ui.widgets import jobs, markup, muted, tag
from explorer.ui.widgets.tables import page_of
from explorer.workspace.results import About, KeptResults, ResultKind
from . import endpoint_form

_A_PAGE = 10
_LATEST = 3


def kept_for(opened: OpenCase) -> KeptResults:
    return KeptResults(visit.source_review(opened))


def _form() -> dict[str, object]:
    return {key: value for key, value in st.session_state.to_dict().items() if key.startswith("set-")}


def about_new(opened: OpenCase, kind: ResultKind, settings: str, link: dict[str, str | None]) -> About:
    now = datetime.now(UTC).replace(microsecond=0)
    form = _form() | endpoint_form.as_kept(opened)
    return About(secrets.token_hex(8), kind, now, settings, msgspec.to_builtins(form), link)


def _is_held(result_id: str) -> bool:
    return any(held.job.about and held.job.about.id == result_id for held in jobs.held().values())


def reopen(opened: OpenCase) -> None:
    """Take up the run that the address names. It comes before the page's fields."""
    wanted = visit.get("result")
    if not wanted or _is_held(wanted):
        return
    running = {job.about.id: job for job in jobs.under_way(opened.version) if job.about}
    job = running.get(wanted) or _as_finished_job(opened, wanted)
    if job is None or job.about is None:
        visit.update(result=None)
        markup.warning(
            "The link names a result that this workspace does not hold for these files. "
            "It was deleted, or the server stopped before it was finished. Run it again."
        )
        return
    jobs.held()[job.key] = jobs.HeldJob(job)
    for key in _form():
        del st.session_state[key]
    st.session_state.update(endpoint_form.as_fields(opened, msgspec.to_builtins(job.about.form)))
    if job.about.link.get("graph") not in (None, visit.get("graph")):
        visit.update(node=None)
    visit.update(view=job.key, **job.about.link)


def _as_finished_job(opened: OpenCase, result_id: str) -> jobs.Job | None:
    kept = kept_for(opened)
    about = next((about for about in kept.listed() if about.id == result_id), None)
    if about is None:
        return None
    job = jobs.Job(about.kind, jobs.JobSettings(opened.version, {}), about=about)
    job.future.set_result(kept.read(about))
    return job


def under_way(opened: OpenCase, view: str) -> None:
    """Work that this view does not show is spending calls too, so it stands above the fields."""
    own = jobs.held().get(view)
    for job in jobs.under_way(opened.version):
        if job.about and not (own and own.job is job):
            with markup.row(wrap=False):
                markup.show(tag("b", "Under way. "), muted(f"{job.about}."))
                st.button("Show it", key=f"show-{job.about.id}", on_click=_open, args=(job.about,))
                st.button("Stop", key=f"stop-{job.about.id}", on_click=job.stop.set, icon=":material/stop:")


def _open(about: About) -> None:
    jobs.held().pop(about.kind, None)
    visit.update(result=about.id)


def latest(opened: OpenCase, kind: ResultKind) -> bool:
    """Offers the last few of a kind, where a view has no result to show. False if there is none."""
    listed = [about for about in kept_for(opened).listed() if about.kind == kind][:_LATEST]
    if listed:
        markup.section("Kept from earlier")
    for about in listed:
        with markup.row(wrap=False):
            markup.line(f"{about}.")
            st.button("Show", key=f"latest-{about.id}", on_click=_open, args=(about,))
    return bool(listed)


def kept_list(opened: OpenCase) -> None:
    def delete(about: About) -> None:
        with shell.errors_shown():
            kept_for(opened).delete(about.id)
            if _is_held(about.id):
                del jobs.held()[about.kind]
                visit.update(result=None)

    if listed := kept_for(opened).listed():
        with st.expander("Kept results", key="kept-results"):
            markup.line(f"{count(len(listed), 'result')} for these files. A report includes them.")
            for about in listed[page_of(len(listed), _A_PAGE, "kept-page")]:
                with markup.row(wrap=False):
                    markup.show(f"{about}.")
                    st.button("Open", key=f"open-{about.id}", on_click=_open, args=(about,))
                    st.button("Delete", key=f"delete-{about.id}", on_click=delete, args=(about,))
