"""Where a visitor is: the open case, the selected node and the date.

The URL is the one place that holds them, so a reload or a link returns to the same view. Streamlit
clears it when the page changes, and `restore` fills it in again. `places.js` looks after the history.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st

from explorer.errors import ArgumentError, FileChangedError, LimitError
from explorer.locations import APP_ROOT, default_home
from explorer.migration import open_workspace
from explorer.model import Case, Graph, Ref, per_case
from explorer.providers.functions import Provider
from explorer.providers.registry import BUILT_IN_PROVIDERS, registered_providers
from explorer.server import visitor
from explorer.server.guests import GuestLibrary
from explorer.server.library import Library
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings, served_paths
from explorer.server.site import current_site
from explorer.ui import secrecy
from explorer.uses.review import open_review
from explorer.workspace.reviews import SourceReview
from .widgets import progress

CARRIED = ("case", "graph", "node", "at", "find", "all", "other", "tour", "ignore", "success")
"""These go with the visitor from page to page. Other parameters belong to one page."""
HEADING = "heading-for"
"""Tells `places.js` which page the other parameters are for, while the address still names the one before."""


def page_file(name: str) -> Path:
    return APP_ROOT / "pages" / f"{name}.py"


_started = cache(open_workspace)


def library() -> Library:
    # Widget callbacks run before the page's frame has checked the sign-in.
    visitor.signed_in_name()
    if guest := visitor.guest():
        return GuestLibrary(guest.workspace, served_paths(), guest=guest)
    return Library(_started(default_home()), served_paths())


_review_of = per_case(lambda case, workspace, place, case_id: open_review(workspace, case, place, case_id))


def source_review(opened: OpenCase) -> SourceReview:
    review: SourceReview = _review_of(opened.case, library().workspace, opened.place, opened.id)
    return review


def index_home(case: Case) -> Path:
    """Where the search index of the open case goes. A demo refuses one that is past its quotas."""
    guests, guest, own = current_site().guests, visitor.guest(), library()
    if guests is None or guest is None:
        return own.workspace.home
    if not guests.has_model:
        raise LimitError("This demo has no model for search by meaning. Its operator can install one.")
    opened = open_case()
    if opened and opened.case is case and opened.id in own.common_ids():
        return guests.common
    guest.check_indexing(case)
    return own.workspace.home


@cache
def providers() -> Mapping[str, Provider]:
    if current_settings().demo:
        return BUILT_IN_PROVIDERS
    return registered_providers(current_settings().providers, current_settings().config)


def get(name: str) -> str | None:
    return st.query_params.get(name)


def update(**values: str | None) -> None:
    """Set parameters of the URL. None removes one."""
    current = st.query_params.to_dict()
    wanted = {name: value for name, value in (current | values).items() if value is not None}
    if wanted != current:
        st.query_params.from_dict(wanted)
    st.session_state["carried"] = {name: value for name, value in wanted.items() if name in CARRIED}


def restore() -> None:
    served = library().served
    carried = st.session_state.get("carried") or ({"case": served.latest.id} if served else {})
    update(**({} if get("case") else carried | st.query_params.to_dict()) | {HEADING: None})


def switch_case(case_id: str | None) -> None:
    update(**dict.fromkeys(st.query_params) | {"case": case_id})


def go(page: str, **values: str | None) -> None:
    """Move to a page with the carried parameters, and these."""
    jump(page, st.session_state.get("carried", {}) | values)


def jump(page: str, values: Mapping[str, str | None]) -> None:
    """Move to a page with these parameters alone."""
    wanted = {name: value for name, value in values.items() if value is not None}
    st.switch_page(page_file(page), query_params=wanted | {HEADING: page})


def page() -> str:
    name: str = st.session_state.get("page", "open")
    return name


def address(name: str, **values: str | None) -> str:
    """A link to a page. One to the page that is shown keeps its view and its filters."""
    here = name == page()
    kept = st.query_params.to_dict() if here else st.session_state.get("carried", {})
    return f"{name}?{urlencode({k: v for k, v in (kept | values).items() if v is not None})}"


def is_received(opened: OpenCase) -> bool:
    served = library().served
    return bool(served and served.spool and opened.id in served.earlier_ids)


def open_case() -> OpenCase | None:
    case_id = get("case")
    # While runs keep arriving, a tab stays with its reading after the server has dropped it.
    opened: OpenCase | None = st.session_state.get("held-reading")
    with progress.bar("Reading") as advance:
        if opened is None or opened.id != case_id:
            opened = library().open(case_id, advance) if case_id else None
    st.session_state["held-reading"] = opened if opened and is_received(opened) else None
    return opened and _covered(opened)


def _covered(opened: OpenCase) -> OpenCase:
    """Of a served version that is gone before its credentials were sought, no page could be shown."""
    try:
        secrecy.cover(opened.id, opened.case)
    except FileChangedError:
        if (served := library().served) is None:
            raise
        with progress.bar("Reading") as advance:
            opened = served.read(advance)
        secrecy.cover(opened.id, opened.case)
    return opened


def selected(case: Case) -> Ref | None:
    node = get("node")
    if node is None:
        return None
    try:
        graph, found = case.find(node, get("graph"))
        return Ref(graph.id, found.id)
    except ArgumentError:
        return None


def select(ref: Ref | None) -> None:
    if ref is None:
        update(node=None)
    else:
        update(graph=ref.graph, node=ref.node)


def current_graph(case: Case) -> Graph:
    """The selected node's graph, else the one in the URL, else the first."""
    ref = selected(case)
    return case.graphs.get(ref.graph if ref else get("graph") or "") or next(iter(case.graphs.values()))


def several(name: str) -> list[str]:
    """A parameter that is a list, one entry a line."""
    return [each for each in (get(name) or "").split("\n") if each]


def place(name: str, among: int) -> int | None:
    """A parameter that is an index into a list of this length."""
    text = get(name) or ""
    return int(text) if text.isdecimal() and len(text) < 12 and int(text) < among else None
