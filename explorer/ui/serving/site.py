"""What one server process knows about its visitors."""

import os
from dataclasses import dataclass, field
from functools import cache

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from explorer.errors import ArgumentError
from explorer.ui.server import current_settings
from explorer.ui.serving.access import Access, configured_access
from explorer.ui.serving.guests import Guests
from explorer.ui.serving.sign_ins import SignIns
from explorer.ui.serving.tabs import Tabs


@dataclass(frozen=True)
class Site:
    access: Access
    guests: Guests | None
    cookie: str
    """The name of the cookie that tells one browser from another."""
    sign_ins: SignIns = field(default_factory=SignIns)
    tabs: Tabs = field(default_factory=Tabs)


@cache
def current_site() -> Site:
    try:
        auth = st.secrets.get("auth", {}) if st.secrets.load_if_toml_exists() else {}
    except StreamlitSecretNotFoundError:
        # Streamlit's message may quote a secret.
        raise ArgumentError(
            "A secrets.toml of Streamlit's is not valid TOML. Correct or remove it."
        ) from None
    quotas = current_settings().demo
    access = configured_access(os.environ, auth, demo=quotas is not None)
    # Cookies ignore ports, and two servers on one machine must not overwrite each other's.
    return Site(
        access, Guests(quotas) if quotas else None, f"decision-explorer-{st.get_option('server.port')}"
    )
