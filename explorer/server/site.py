"""What one server process knows about its visitors."""

import os
from dataclasses import dataclass, field
from functools import cache

import streamlit as st

from .access import Access, configured_access
from .guests import Guests
from .settings import current_settings
from .sign_ins import SignIns
from .streamlit_internals import auth_table
from .tabs import Tabs


@dataclass(frozen=True)
class Site:
    access: Access
    guests: Guests | None
    cookie: str
    """The name of the cookie that tells one browser from another."""
    sign_ins: SignIns = field(default_factory=SignIns)
    tabs: Tabs = field(default_factory=Tabs)

    def sign_out(self, browser: str) -> None:
        self.sign_ins.end(browser)
        if self.guests:
            self.guests.dismiss(browser)


@cache
def current_site() -> Site:
    quotas = current_settings().demo
    access = configured_access(os.environ, auth_table(), demo=quotas is not None)
    # Cookies ignore ports, and two servers on one machine must not overwrite each other's.
    return Site(
        access, Guests(quotas) if quotas else None, f"decision-explorer-{st.get_option('server.port')}"
    )
