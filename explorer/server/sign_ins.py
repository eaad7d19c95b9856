"""Which browsers are signed in, and under which name. A restart signs everybody out."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import TTLCache

from explorer.limits import LIMITS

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
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.names = Expiring[str](LIMITS.sign_in_hours * 3600, clock)
        """The reviewer, by browser."""
        self.wrong_tokens = Expiring[int](60, clock)
        """How many were tried lately, by network address."""
        self.links = Expiring[tuple[str, dict[str, str]]](3600, clock)
        """The page and parameters that a browser asked for before it went to the identity provider."""
