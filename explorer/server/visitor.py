"""Who is running this script."""

import hashlib
import json
import time

import streamlit as st

from explorer.errors import AccessError
from .guests import Guest, Stay
from .site import current_site
from .streamlit_internals import free_upload, session

ENDED = "Your sign-in has ended."


def browser() -> str:
    """The same for every tab and reload. Without cookies, a tab is a browser of its own."""
    site = current_site()
    return (site.access.shared and st.context.cookies.get(site.cookie)) or session()


def signed_in_name() -> str | None:
    """None on a server that has no sign-in."""
    site = current_site()
    if not site.access.needs_sign_in:
        return None
    name = site.sign_ins.name_of(browser())
    if name is None or (site.access.identity_providers and name != _claimed_name()):
        raise AccessError(f"{ENDED} Reload the page to sign in again.")
    return name


def is_vouched_for() -> bool:
    """Whether an identity provider gave the name. Whoever has an access token types their own."""
    return bool(current_site().access.identity_providers and signed_in_name())


def _claimed_name() -> str | None:
    """A tab keeps the claims that it was opened with, even when somebody else has signed in since."""
    claims = st.user.to_dict()
    return current_site().access.reviewer_of(claims) if claims.get("is_logged_in") else None


def owner() -> str:
    """Whose the unsaved work in this tab is: another word for each person at a browser.

    It is empty on a server for this machine alone. With OpenID Connect it stays when a sign-in runs out and
    the same person signs in again.
    """
    if not current_site().access.shared:
        return ""
    held = stay()
    parts = [browser(), signed_in_name(), held.id if held else None]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def stay() -> Stay | None:
    """None unless this is a demo."""
    guests = current_site().guests
    return guests.stay(browser()) if guests else None


def guest() -> Guest | None:
    """None unless this is a demo."""
    guests = current_site().guests
    return guests.admit(browser(), time.monotonic()) if guests else None


def release(*file_ids: str) -> None:
    """Free uploads that have been read."""
    for file_id in file_ids:
        free_upload(file_id)
        current_site().tabs.release(session(), file_id)
