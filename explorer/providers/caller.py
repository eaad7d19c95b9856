"""Calling providers: counted, held to the answer set, limited in time, and stoppable."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from copy import deepcopy
from functools import partial
from typing import Any

from explorer.errors import ProviderError
from explorer.limits import LIMITS
from explorer.model import ProviderCall
from explorer.phrases import clip
from explorer.statements import stated
from .endpoint import Endpoint
from .functions import Provider, describe_failure
from .in_flight import GLANCE, CallInFlight, Signal, Stopped


class Caller:
    """Asks providers, one call at a time.

    With a timeout, calls run on a thread of their own, which is left behind if one hangs. A provider may
    have its own `timeout`, and a `prepare()` for slow set-up, such as loading a model, which is not timed.
    """

    def __init__(
        self,
        timeout: float | None = None,
        stop: Signal | None = None,
        hangs: Counter[int] | None = None,
    ) -> None:
        """Callers that run side by side share their count of `hangs`."""
        self.calls = 0
        """With those that failed or were stopped, and with each retry of an endpoint."""
        self._timeout = timeout
        self._stop = stop or threading.Event()
        self._hangs = Counter[int]() if hangs is None else hangs
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] | None = None

    def __enter__(self) -> "Caller":
        return self

    def __exit__(self, *_: object) -> None:
        if self._jobs:
            self._jobs.put(None)
        self._jobs = None

    def ask(self, provider: Provider, call: ProviderCall, state: dict[str, Any], seed: int | None) -> str:
        """The provider's answer to the call's question. It gets copies, so it cannot change the case."""
        answers, given = list(call.answers), deepcopy(state)
        answer = self.call(provider, lambda: provider(call.question, answers, given, seed))
        if not isinstance(answer, str) or answer not in call.answers:
            raise ProviderError(stated("provider_left_answer_set", answer=clip(repr(answer), 80)))
        return str(answer)

    def call(self, provider: object, work: Callable[[], Any]) -> Any:
        if self._stop.is_set():
            raise Stopped
        if self._hangs[id(provider)] >= LIMITS.hangs_in_a_row:
            raise ProviderError(stated("provider_given_up", times=LIMITS.hangs_in_a_row))
        try:
            if prepare := getattr(provider, "prepare", None):
                prepare()
            answer = self._counted(provider, work)
        except (ProviderError, Stopped):
            raise
        except (Exception, SystemExit) as error:  # a provider is the operator's code
            raise ProviderError(stated("provider_raised", failure=describe_failure(error))) from error
        self._hangs[id(provider)] = 0
        return answer

    def _counted(self, provider: object, work: Callable[[], Any]) -> Any:
        call = CallInFlight(self._stop, to_endpoint=isinstance(provider, Endpoint))
        try:
            return self._run(provider, partial(call.run, work))
        finally:
            self.calls += call.end()

    def _run(self, provider: object, call: Callable[[], Any]) -> Any:
        timeout = self._timeout and getattr(provider, "timeout", self._timeout)
        if not timeout:
            return call()
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            threading.Thread(target=_work, args=(self._jobs,), daemon=True).start()
        future: Future[Any] = Future()
        self._jobs.put((call, future))
        deadline = time.monotonic() + timeout
        while not wait([future], GLANCE).done:
            if self._stop.is_set():
                raise Stopped
            if time.monotonic() > deadline:
                self.__exit__()
                self._hangs[id(provider)] += 1
                raise ProviderError(stated("provider_timed_out", seconds=timeout))
        return future.result()


def _work(jobs: "queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]") -> None:
    while job := jobs.get():
        call, future = job
        try:
            future.set_result(call())
        except BaseException as error:  # noqa: BLE001 - handed to the thread that waits for it
            future.set_exception(error)
