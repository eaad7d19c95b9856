"""What one server process knows about its visitors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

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
    quotas = current_settings().demo
    access = configured_access(os.environ, _auth_table(), demo=quotas is not None)
    # Cookies ignore ports, and two servers on one machine must not overwrite each other's.
    return Site(
        access, Guests(quotas) if quotas else None, f"decision-explorer-{st.get_option('server.port')}"
    )


def _auth_table() -> Mapping[str, Any]:
    """Secrets that cannot be read must not pass for none, or a typing mistake would turn the sign-in off."""
    try:
        return dict(st.secrets.get("auth", {}))
    except (StreamlitSecretNotFoundError, OSError, TypeError, ValueError) as error:
        if getattr(error, "error_id", None) == "no-secrets-found":
            return {}
        raise ArgumentError(
            f"Streamlit's secrets cannot be read ({error}). Correct the file, or remove it."
        ) from None
