"""A progress bar that appears only if the work turns out to be slow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from explorer.model import Progress

_EVERY = 0.4


@contextmanager
def bar(doing: str, place: Any = None) -> Iterator[Progress]:
    slot, shown = place or st.empty(), time.monotonic()

    def advance(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > _EVERY:
            slot.progress(done / total, f"{doing}: {done / total:.0%}")
            shown = time.monotonic()

    yield advance
    slot.empty()
