"""The browser tabs that have a Streamlit session, and the uploads that wait in memory for each."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class _Tab:
    browser: str
    connected_at: float
    uploads: dict[str, int] = field(default_factory=dict)


class Tabs:
    def __init__(self) -> None:
        self._tabs: dict[str, _Tab] = {}
        self._lock = threading.Lock()

    def note(self, session: str, browser: str, now: float) -> None:
        with self._lock:
            self._tabs.setdefault(session, _Tab(browser, now)).connected_at = now

    def of(self, browser: str) -> list[str]:
        with self._lock:
            return [session for session, tab in self._tabs.items() if tab.browser == browser]

    def waiting(self, browser: str) -> list[int]:
        """The size of each upload of this browser that no page has taken yet."""
        with self._lock:
            return [n for tab in self._tabs.values() if tab.browser == browser for n in tab.uploads.values()]

    def hold(self, session: str, file: str, size: int) -> None:
        with self._lock:
            if tab := self._tabs.get(session):
                tab.uploads[file] = tab.uploads.get(file, 0) + size

    def release(self, session: str, file: str) -> None:
        with self._lock:
            if tab := self._tabs.get(session):
                tab.uploads.pop(file, None)

    def sweep(
        self, is_connected: Callable[[str], bool], now: float, patience: float
    ) -> tuple[set[str], list[str]]:
        """The browsers that are here, and the sessions that have been gone too long, which are forgotten."""
        here = set()
        with self._lock:
            for session, tab in self._tabs.items():
                if is_connected(session):
                    tab.connected_at = now
                    here.add(tab.browser)
            gone = [session for session, tab in self._tabs.items() if now - tab.connected_at > patience]
            for session in gone:
                del self._tabs[session]
        return here, gone
