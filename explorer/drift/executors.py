"""Where the work of a replay or a sweep runs: on threads, or on a Dask cluster."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from explorer.errors import ArgumentError, ProviderError
from explorer.limits import LIMITS
from explorer.providers.functions import describe_failure
from explorer.providers.in_flight import GLANCE

T = TypeVar("T")


class ClusterStop:
    """A stop signal that reaches other machines. Each look is a call to the scheduler, so they are spaced."""

    def __init__(self, event: Any) -> None:
        self._event = event
        self._was_set = False
        self._next_look = 0.0

    def set(self) -> None:
        if not self._was_set:
            self._event.set()
        self._was_set = True

    def is_set(self) -> bool:
        if not self._was_set and time.monotonic() >= self._next_look:
            self._was_set = self._event.is_set()
            self._next_look = time.monotonic() + GLANCE
        return self._was_set


class Workers(NamedTuple):
    executor: Executor
    stop: threading.Event | ClusterStop
    """What their tasks watch."""


@contextmanager
def workers_for(scheduler: str | None, width: int, stop: threading.Event) -> Iterator[Workers]:
    if scheduler is None:
        with ThreadPoolExecutor(width) as threads:
            yield Workers(threads, stop)
        return
    try:
        from distributed import Client, Event
    except ImportError:
        raise ArgumentError("--scheduler needs Dask. In the checkout, run: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=LIMITS.cluster_seconds, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArgumentError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with: dask scheduler"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=LIMITS.cluster_seconds)
        except TimeoutError:
            raise ArgumentError(
                f"The cluster has no workers. Start one with: dask worker {scheduler}"
            ) from None
        try:
            yield Workers(client.get_executor(pure=False), ClusterStop(Event(client=client)))
        except TypeError as error:
            raise ProviderError(
                f"A provider cannot be sent to the workers ({error}). Use module:function."
            ) from None


def result_of(future: Future[T], scheduler: str | None) -> T:
    if scheduler and (error := future.exception()):
        raise ProviderError(
            f"The cluster could not do its part ({describe_failure(error.__cause__ or error)}). "
            "The scheduler and "
            "every worker need Decision Explorer and the providers' modules on their Python path."
        )
    return future.result()
