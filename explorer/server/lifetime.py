"""A server from start to stop: its checks, a demo's warm-up, and tidying up after visitors."""

import asyncio
import ctypes
import gc
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakSet

import pyarrow as pa
import streamlit as st

from explorer.demos.catalogue import DEMOS
from explorer.errors import ArgumentError, ExplorerError
from explorer.limits import LIMITS
from explorer.search.corpus import Filters
from explorer.search.precedents import PrecedentSearch
from explorer.workspace.database import Workspace
from .guests import Guests
from .library import Library, forget_views
from .settings import current_settings, served_paths
from .site import Site, current_site
from .streamlit_internals import close_session, is_connected

_SWEEP_SECONDS = 5
STOPS = WeakSet[threading.Event]()
"""Of the work under way. They are set as the server ends, which would otherwise wait for its calls."""


def check_or_exit() -> None:
    """Refuse to start a server that would be open to strangers, however it was launched."""
    try:
        current_site().access.check_address(st.get_option("server.address"))
        if current_settings().receive and current_site().access.identity_providers:
            raise ArgumentError(
                "An exporter cannot sign in with OpenID Connect. Receive on a second server with "
                "EXPLORER_TOKEN, and serve its folder here."
            )
    except ExplorerError as error:
        _tell(f"decision-explorer: {error}")
        raise SystemExit(2) from None


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    # Arrow's own allocator keeps what was freed, which on a large case is more than what is in use.
    pa.set_memory_pool(pa.system_memory_pool())
    site = current_site()
    upkeep = asyncio.create_task(_keep_tidy(site))
    try:
        if site.guests:
            await asyncio.to_thread(_warm_up, site.guests)
        yield
    finally:
        upkeep.cancel()
        for stop in list(STOPS):
            stop.set()
        if site.guests:
            site.guests.close()


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _warm_up(guests: Guests) -> None:
    _tell("Loading the search model and indexing the first case. Visitors wait until that is done.")
    library = Library(Workspace(guests.common), served_paths())
    try:
        for opened in (*(library.served.versions if library.served else ()), library.open(DEMOS[0].case_id)):
            search = PrecedentSearch(opened.case, guests.common, model=current_settings().model)
            search.find(["refund"], 1, Filters())
        guests.has_model = True
    except ExplorerError as error:
        _tell(f"warning: visitors get keyword search only. {error}")
    # The model's million objects stay for good, and later collections need not look at them.
    gc.collect()
    gc.freeze()
    _tell("The demo is ready.")


async def _keep_tidy(site: Site) -> None:
    """Streamlit drops a closed tab's session only when another closes, and we turn off its collections."""
    patience = float(LIMITS.reconnect_seconds)
    if site.guests:
        patience = min(patience, site.guests.quotas.absent_seconds)
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        now = time.monotonic()
        here, gone = site.tabs.sweep(is_connected, now, patience)
        for session in gone:
            close_session(session)
        try:
            departed = site.guests is not None and await asyncio.to_thread(site.guests.sweep, here, now)
        except OSError as error:
            departed = True
            _tell(f"warning: a demo workspace could not be deleted ({error}). It will be tried again.")
        if departed:
            forget_views(served_paths())
        if gone or departed:
            _give_memory_back()


def _give_memory_back() -> None:
    gc.collect()
    # glibc keeps what each script's thread has freed, unless it is asked. Other C libraries lack the call.
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
