"""Letting a visitor in, and the line above each page that says who they are."""

import time
from typing import NoReturn

import streamlit as st

from explorer.errors import AccessError
from explorer.limits import MB, Quotas
from explorer.phrases import count
from explorer.server import visitor
from explorer.server.library import forget_views
from explorer.server.settings import served_paths
from explorer.server.site import Site, current_site
from explorer.server.streamlit_internals import is_connected, session
from explorer.server.token_sign_in import SIGN_OUT
from . import tour, visit
from .widgets import Html, drafts, markup, muted, tag

_OWNER = "owner"


def admit(page: str) -> None:
    """Stop the script here unless this visitor may see the app."""
    site = current_site()
    try:
        if site.access.identity_providers:
            _open_id_connect(site, page)
        visitor.signed_in_name()
        if guest := visitor.guest():
            _check_tabs(site, guest.quotas)
    except AccessError as error:
        markup.heading("Decision Explorer")
        markup.error(str(error))
        if site.access.identity_providers and st.user.get("is_logged_in"):
            st.button("Sign out", on_click=_sign_out)
        st.stop()
    site.tabs.note(session(), visitor.browser(), time.monotonic())
    _forget_the_last_person()


def _check_tabs(site: Site, quotas: Quotas) -> None:
    tabs = site.tabs.of(visitor.browser())
    if session() not in tabs and sum(map(is_connected, tabs)) >= quotas.tabs:
        raise AccessError(
            f"This demo allows each visitor {count(quotas.tabs, 'tab')}. Close one, and reload."
        )


def _forget_the_last_person() -> None:
    """What a tab holds, on the server and in the browser, is not left to whoever uses it next."""
    owner = visitor.owner()
    if st.session_state.setdefault(_OWNER, owner) != owner:
        st.session_state.clear()
        st.rerun()
    if owner:
        drafts.discard_others(owner)


def _open_id_connect(site: Site, page: str) -> None:
    browser = visitor.browser()
    claims = st.user.to_dict()
    if not claims.get("is_logged_in"):
        drafts.discard_others("nobody")
        _offer_sign_in(site, page, None)
    name = site.access.reviewer_of(claims)
    has_begun = site.sign_ins.begin_with_answer(browser, name, claims)
    if site.sign_ins.name_of(browser) != name:
        _offer_sign_in(site, page, visitor.ENDED)
    if site.guests:
        site.guests.hand_to(browser, name)
    if has_begun and (link := site.sign_ins.links.pop(browser)):
        visit.jump(*link)


def _offer_sign_in(site: Site, page: str, reason: str | None) -> NoReturn:
    markup.heading("Decision Explorer")
    if reason:
        markup.warning(reason)
    markup.show("Sign in to see this server's cases. Your notes and verdicts will carry your name.")
    for provider in site.access.identity_providers:
        if st.button("Sign in" if provider == "default" else f"Sign in with {provider}", type="primary"):
            # The identity provider sends everybody back to the front page.
            site.sign_ins.links.put(visitor.browser(), (page, st.query_params.to_dict()))
            st.login(None if provider == "default" else provider)
    st.stop()


def _sign_out() -> None:
    current_site().sign_out(visitor.browser())
    st.logout()


def whereabouts() -> str:
    """Where an upload goes."""
    access = current_site().access
    if access.demo:
        return "Uploads go to a temporary workspace on this server"
    return (
        "Uploads and notes are shared with everybody who signs in"
        if access.shared
        else "Everything stays on this machine"
    )


def status_line() -> None:
    site = current_site()
    if not site.access.shared:
        return
    with markup.row(horizontal_alignment="right", key="visitor"):
        if site.guests:
            markup.line(tag("b", "Demo. "), "Your uploads and notes are yours alone, and go when you leave.")
            tour.offer()
            _demo_terms(site.guests.quotas)
        if name := visitor.signed_in_name():
            link = Html(f' · <a href="{SIGN_OUT}" target="_self">Sign out</a>') if site.access.token else None
            st.html(tag("div", muted("Signed in as ", tag("b", name)), link, style="dx"), width="content")
            if site.access.identity_providers:
                st.button("Sign out", on_click=_sign_out, type="tertiary")


def _demo_terms(quotas: Quotas) -> None:
    with st.popover("Limits and leaving", type="tertiary"):
        terms = {
            "One upload": f"{quotas.case_bytes / MB:g} MB unpacked, {quotas.files:,} files, "
            f"{quotas.nodes:,} nodes",
            "Your workspace": f"{count(quotas.cases, 'upload')}, {quotas.workspace_bytes / MB:g} MB",
            "Replay or sweep": f"{quotas.work_seconds:g} seconds, {quotas.seeds:,} seeds, built-in providers",
            "Search by meaning": count(quotas.decisions_indexed, "decision"),
            "Deleted": f"{quotas.absent_seconds / 60:.3g} minutes after you close the last tab, "
            f"or after {quotas.idle_seconds / 60:.3g} minutes without a click",
        }
        markup.show(markup.facts(terms.items()))
        if st.button("End my visit and delete my files", icon=":material/delete:"):
            _end_visit()


def _end_visit() -> None:
    if guests := current_site().guests:
        guests.dismiss(visitor.browser())
    forget_views(served_paths())
    st.session_state.clear()
    st.toast("Your uploads and notes are deleted.")
    visit.jump("open", {})
