"""Who is signed in, and until when. The rules:

- A sign-in belongs to one browser. It ends after its hours, on signing out, or when the server restarts.
- Streamlit keeps an identity provider's answer in a cookie for 30 days, with the `iat` and `exp` of its ID
  token, and looks at neither again. So an answer begins one sign-in, and only before its `exp`. The hours
  count from its `iat`. `exp` does not end them: it is often minutes away, and OpenID Connect relates it
  to no session.
"""

import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import TTLCache

from explorer.limits import LIMITS

T = TypeVar("T")
_SECONDS = LIMITS.sign_in_hours * 3600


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


class _SignIn(NamedTuple):
    name: str
    ends_at: float


class SignIns:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        """The clock is the wall's, as an identity provider's is. It also runs while the machine sleeps."""
        self._clock = clock
        self._started_at = clock()
        self._by_browser = Expiring[_SignIn](_SECONDS, clock)
        self._answers_used = Expiring[bool](_SECONDS, clock)
        self._lock = threading.Lock()
        self.wrong_tokens = Expiring[int](60, clock)
        """How many were tried lately, by network address."""
        self.links = Expiring[tuple[str, dict[str, str]]](3600, clock)
        """The page and parameters that a browser asked for before it went to the identity provider."""

    def name_of(self, browser: str) -> str | None:
        sign_in = self._by_browser.get(browser)
        return sign_in.name if sign_in and self._clock() < sign_in.ends_at else None

    def begin(self, browser: str, name: str) -> None:
        self._by_browser.put(browser, _SignIn(name, self._clock() + _SECONDS))

    def begin_with_answer(self, browser: str, name: str, claims: Mapping[str, Any]) -> bool:
        """Begin one on an identity provider's answer. False if that is used up or too old."""
        issued_at, expires_at = claims.get("iat"), claims.get("exp")
        if not (isinstance(issued_at, int | float) and isinstance(expires_at, int | float)):
            return False
        answer = json.dumps([claims.get(key) for key in ("iss", "sub", "iat", "nonce")])
        with self._lock:
            if self._answers_used.get(answer):
                return False
            self._answers_used.put(answer, True)
            # A browser that has just been sent to the provider passes, as that clock may be behind ours.
            is_since_start = issued_at >= self._started_at or self.links.get(browser) is not None
            if not is_since_start or self._clock() >= min(expires_at, issued_at + _SECONDS):
                return False
            self._by_browser.put(browser, _SignIn(name, issued_at + _SECONDS))
            return True

    def end(self, browser: str) -> None:
        self._by_browser.pop(browser)
