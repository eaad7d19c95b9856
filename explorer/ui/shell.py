"""The frame around every page: navigation, the open case, and errors shown as messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files

import streamlit as st

from explorer.demos.catalogue import DEMOS
from explorer.errors import ExplorerError, WorkspaceError
from explorer.model import Case
from explorer.model.progress import watched_by
from explorer.server.library import Library
from explorer.server.open_case import OpenCase
from explorer.times import describe_time
from explorer.ui import secrecy
from . import arrivals, entrance, terms, tour, visit
from .widgets import markup, progress, tag

PAGES = {
    "open": ("Open", "folder_open"),
    "explore": ("Explore", "account_tree"),
    "runs": ("Runs", "table_rows"),
    "drift": ("Drift", "replay"),
    "timeline": ("Timeline", "history"),
    "precedents": ("Precedents", "search"),
    "patterns": ("Patterns", "insights"),
    "audit": ("Audit", "fact_check"),
}
"""Each page's title and icon, by the name of its script in `pages/`, which is also its URL."""

_ENTERED = "entered-through-app"
_SECONDS_BETWEEN_LOOKS = 5
_STYLE = f"<style>{files(__package__).joinpath('style.css').read_text(encoding='utf-8')}</style>"


def _navigation() -> st.Page:
    def to_open_page() -> None:
        st.switch_page(visit.page_file("open"), query_params=st.query_params.to_dict())

    # Before the navigation, or the browser fetches a page's Material icon from the internet as its favicon.
    st.set_page_config(page_icon="🧭", layout="wide")
    pages = [
        st.Page(
            visit.page_file(name),
            title=title,
            icon=f":material/{icon}:",
            url_path="home" if name == "open" else name,
            default=name == "open",
        )
        for name, (title, icon) in PAGES.items()
    ]
    # The default page lives at "/" alone, so "/open" needs a page of its own.
    return st.navigation(
        [*pages, st.Page(to_open_page, url_path="open", visibility="hidden")], position="top"
    )


def run() -> None:
    st.session_state[_ENTERED] = True
    secrecy.begin()
    page = _navigation()
    st.set_page_config(page_title=f"{page.title} · Decision Explorer")
    st.html(_STYLE)
    name = st.session_state["page"] = page.url_path if page.url_path in PAGES else "open"
    # Always there, so that what comes and goes in it does not remount the page below.
    with st.container(key="frame"):
        entrance.admit(name)
        try:
            visit.restore()
        except WorkspaceError as error:
            markup.error(str(error))
            st.stop()
        entrance.status_line()
        tour.show(name)
        bar = partial(progress.bar, "Going through the runs, once for these files", st.empty())
    with errors_shown(), watched_by(bar):
        page.run()


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show our own errors as a message, and go on after the block."""
    try:
        yield
    except ExplorerError as error:
        markup.error(str(error))


def enter() -> None:
    """Every page starts here. Only AppTest can run one without `run`, and starting again puts that right."""
    if not st.session_state.get(_ENTERED):
        _navigation()
        st.rerun()


def heading(title: str, aside: str | None = None, case_id: str = "") -> None:
    with markup.row("bottom", wrap=False):
        markup.heading(title, aside)
        secrecy.switch(case_id)
        terms.popover()


def enter_with_case(question: str) -> OpenCase:
    """Head the page with its question and return the open case. Without one, offer the demos and stop."""
    enter()
    opened = None
    with st.container():
        try:
            opened = visit.open_case()
        except ExplorerError as error:
            heading(question)
            markup.error(str(error))
        else:
            heading(
                question, f"{opened.title} · times are UTC" if opened else None, opened.id if opened else ""
            )
        if opened is None:
            st.write("No case is open. Upload your own files, or start with a demo.")
            with st.container(horizontal=True):
                if st.button("Open a file", type="primary"):
                    visit.jump("open", {})
                for demo in DEMOS:
                    if st.button(f"Demo: {demo.title}"):
                        visit.switch_case(demo.case_id)
                        st.rerun()
            st.stop()
        fold_pages(opened)
        warn_if_stale(opened)
        if visit.get("node") is not None and visit.selected(opened.case) is None:
            markup.warning(
                f"The link names the node {visit.get('node')!r}, but this case has no single such node."
            )
    return opened


@st.fragment(run_every=_SECONDS_BETWEEN_LOOKS)
def _watch_files(library: Library, opened: OpenCase) -> None:
    if library.is_stale(opened):
        st.rerun()


def fold_pages(opened: OpenCase) -> None:
    """By style, since the navigation is drawn before the case is open. A link still opens such a page."""
    case = opened.case
    has_use = {
        "runs": any(graph.run for graph in case.graphs.values()) or visit.is_received(opened),
        "timeline": bool(case.census.dated or case.snapshots),
    }
    if folded := [name for name, is_useful in has_use.items() if not is_useful and name != visit.page()]:
        links = ", ".join(f'a[data-testid*="Nav"][href$="/{name}"]' for name in folded)
        st.html(f"<style>.rc-overflow-item:has({links}), {links} {{ display: none; }}</style>")


def warn_if_stale(opened: OpenCase) -> None:
    library = visit.library()
    if opened.read_at and visit.get("case") != opened.id:
        markup.info("The link was made on an earlier version of these files. This is the latest.")
        visit.update(case=opened.id)
    if library.served and visit.is_received(opened):
        arrivals.show(library.served, opened)
        if not opened.case.graphs:
            markup.stop("No run has arrived yet. Send OpenTelemetry traces to /v1/traces at this address.")
        return
    if not (library.served and opened.read_at):
        return
    if not library.is_stale(opened):
        with st.container(key="unseen-watch"):
            _watch_files(library, opened)
        return
    with markup.row(wrap=False):
        markup.warning(
            tag("b", "The files have changed on disk. "),
            f"Everything here is about them as they were read on {describe_time(opened.read_at)}.",
        )
        again = st.button("Read them again", help="Your review comes along.")
    if again:
        with errors_shown(), progress.bar("Reading") as advance:
            visit.update(case=library.served.read(advance).id)
            st.rerun()


def require_graphs(case: Case) -> None:
    if not case.graphs:
        markup.stop("This case holds no decisions. The Open page says what it does hold.")
