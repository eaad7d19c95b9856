"""What one server process knows about its visitors."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, TypeVar

import streamlit as st
from cachetools import TTLCache

from explorer.limits import LIMITS
from .access import Access, configured_access
from .guests import Guests
from .settings import current_settings
from .streamlit_internals import auth_table
from .tabs import Tabs

T = TypeVar("T")


class Expiring(Generic[T]):
    """Values that last for a time. Strangers can add to some of these, so their number is bounded too."""

    def __init__(self, seconds: float, clock: Callable[[], float]) -> None:
        self._items: TTLCache[str, T] = TTLCache(LIMITS.browsers_remembered, seconds, clock)
        self._lock = threading.Lock()

    def put(self, key: str, value: T) -> None:
        with self._lock:
            self._items[key] = value

    def get(self, key: str) -> T | None:
        with self._lock:
            return self._items.get(key)

    def pop(self, key: str) -> T | None:
        with self._lock:
            return self._items.pop(key, None)


class SignIns:
    """A restart signs everybody out."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.names = Expiring[str](LIMITS.sign_in_hours * 3600, clock)
        """The reviewer, by browser."""
        self.rounds = Expiring[str](LIMITS.sign_in_hours * 3600, clock)
        """By browser, a word that is new after each sign-out. A tab must have signed in under this one."""
        self.wrong_tokens = Expiring[int](60, clock)
        """How many were tried lately, by network address."""
        self.links = Expiring[tuple[str, dict[str, str]]](3600, clock)
        """The page and parameters that a browser asked for before it went to the identity provider."""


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
    access = configured_access(os.environ, auth_table(), demo=quotas is not None)
    # Cookies ignore ports, and two servers on one machine must not overwrite each other's.
    return Site(
        access, Guests(quotas) if quotas else None, f"decision-explorer-{st.get_option('server.port')}"
    )
