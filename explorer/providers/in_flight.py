"""The call that a thread is making. An endpoint's connection asks here whether it is still wanted."""

import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

GLANCE = 0.1
"""Seconds between looks at the stop signal while a provider is busy."""


class Stopped(Exception):
    """The reviewer stopped the run. What is finished is kept."""


class Signal(Protocol):
    def is_set(self) -> bool: ...


class CallInFlight:
    def __init__(self, stop: Signal | None = None, to_endpoint: bool = False) -> None:
        self._stop = stop or threading.Event()
        self._lock = threading.Lock()
        self._is_over = False
        self._to_endpoint = to_endpoint
        self._requests = 0

    def run(self, work: Callable[[], Any]) -> Any:
        token = _current.set(self)
        try:
            return work()
        finally:
            _current.reset(token)

    def end(self) -> int:
        """From now on it sends nothing. It counts as one call, or as its requests if it took several."""
        with self._lock:
            self._is_over = True
            was_held_back = self._to_endpoint and self._stop.is_set()
            return self._requests or (0 if was_held_back else 1)

    def check(self) -> None:
        if self._is_over or self._stop.is_set():
            raise Stopped

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, GLANCE))

    def http_extensions(self) -> dict[str, Any]:
        """For each request of httpx. It is then counted, and hung up on once the call is not wanted."""
        self.check()
        return {"trace": self._trace}

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            stream = details["return_value"]
            stream.read = partial(_read_while_wanted, stream.read)
        elif event.endswith(".send_request_headers.started") and details["request"].method != b"CONNECT":
            with self._lock:
                self.check()
                self._requests += 1


_current = ContextVar[CallInFlight]("call in flight")


def current_call() -> CallInFlight:
    """One that was made outside a run is never stopped."""
    return _current.get(None) or CallInFlight()


def _read_while_wanted(read: Callable[..., bytes], max_bytes: int, timeout: float | None = None) -> bytes:
    """A connection is used again by later calls, so it is the reader's call that counts."""
    from httpcore import ReadTimeout

    deadline = time.monotonic() + (timeout or math.inf)
    while True:
        current_call().check()
        try:
            return read(max_bytes, GLANCE)
        except ReadTimeout:
            if time.monotonic() > deadline:
                raise
