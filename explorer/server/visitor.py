"""Who is running this script."""

import time

import streamlit as st

from explorer.errors import AccessError
from .guests import Guest
from .site import current_site
from .streamlit_internals import free_upload, session

SIGNED_IN = "signed-in"
"""Under which a tab keeps the name and the round of its sign-in with OpenID Connect."""


def browser() -> str:
    """The same for every tab and reload. Without cookies, a tab is a browser of its own."""
    site = current_site()
    return (site.access.shared and st.context.cookies.get(site.cookie)) or session()


def signed_in_name() -> str | None:
    """None on a server that has no sign-in."""
    site = current_site()
    if not site.access.needs_sign_in:
        return None
    name = site.sign_ins.names.get(browser())
    # Otherwise a later sign-in, perhaps somebody else's, would let the old tabs in again.
    is_its_own = st.session_state.get(SIGNED_IN) == (name, site.sign_ins.rounds.get(browser()))
    if name is None or (site.access.identity_providers and not is_its_own):
        raise AccessError("Your sign-in has ended. Reload the page to sign in again.")
    return name


def guest() -> Guest | None:
    """None unless this is a demo."""
    guests = current_site().guests
    return guests.admit(browser(), time.monotonic()) if guests else None


def release(*file_ids: str) -> None:
    """Free uploads that have been read."""
    for file_id in file_ids:
        free_upload(file_id)
        current_site().tabs.release(session(), file_id)
