"""Makes the calls of one run, in turn or side by side. It counts them, keeps replies, and can be stopped."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple, Protocol

from explorer.errors import ProviderError
from explorer.model import Progress, unwatched
from explorer.phrases import count
from explorer.providers.caller import Caller
from explorer.providers.chat import ChatReply, Json, provider_identity, reply_in
from explorer.providers.in_flight import Signal, Stopped
from explorer.statements import Statement, stated
from .executors import result_of, workers_for

WORKERS = 4


class Replies(Protocol):
    """Answers cost money, so each is kept until its job is finished. Its key starts with the job's name."""

    def reply_to(self, request: str) -> tuple[Any, datetime] | None: ...

    def keep_reply(self, request: str, response: Any) -> None: ...

    def forget_replies(self, job: str) -> None: ...


class Estimate(NamedTuple):
    """What a run takes if no reply is kept yet."""

    steps: int
    """Of its progress."""
    most: int
    """Calls."""
    prompts: str | None
    """What goes where, if anything is asked."""
    usual: int | None = None

    @property
    def calls(self) -> str:
        if self.usual is None or self.usual == self.most:
            return f"at most {count(self.most, 'provider call')}"
        return f"about {self.usual:,} to {self.most:,} provider calls"


Announce = Callable[[Estimate], None]
"""Is told of a run before its first call."""


class Task(NamedTuple):
    work: Callable[[Caller], Any]
    """It runs on another thread, or another machine."""
    take: Callable[[Any], None]
    """It is given the result, on the thread of the run."""


class Prompt(NamedTuple):
    provider: Any
    request: Json
    draw: int
    """It tells apart the tries of a request that has no seed."""

    def key(self) -> str:
        """Replies that were paid for are kept under it, so it never changes."""
        content = json.dumps([provider_identity(self.provider), self.request, self.draw], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()


class Received(NamedTuple):
    reply: ChatReply | None = None
    error: Statement | None = None
    kept_at: datetime | None = None
    """When it was given, if that was before this job was stopped and begun again."""
    response: Any = None
    """What is to be kept. A reply that is no answer may be a passing fault, and is asked for again."""


@dataclass
class Dispatch:
    timeout: float | None = None
    stop: threading.Event | None = None
    progress: Progress = unwatched
    announce: Announce | None = None
    replies: Replies | None = None
    fresh: bool = False
    workers: int = WORKERS
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self.calls = 0
        self.kept_replies = 0
        self.steps = 0
        self._job: str | None = None
        self._asked = Counter[str]()
        self._done = 0
        self._lock = threading.Lock()
        self._stop = self.stop or threading.Event()
        self._hangs = Counter[int]()

    def begin(self, estimate: Estimate, job: str | None) -> None:
        """Replies are kept under the name of the `job`. One that asks no model has none."""
        self.steps = estimate.steps
        self._job = job
        if self.scheduler and estimate.prompts:
            estimate = estimate._replace(
                prompts=f"{estimate.prompts} All are sent from the Dask cluster at {self.scheduler}."
            )
        if self.announce:
            self.announce(estimate)
        if self.fresh:
            self._forget()

    def end(self, stopped: bool) -> None:
        """A job that is finished, even with failed calls, asks everything again when it is next run."""
        if not stopped:
            self._forget()

    def _forget(self) -> None:
        if self.replies and self._job:
            self.replies.forget_replies(self._job)

    @property
    def is_stopped(self) -> bool:
        return self._stop.is_set()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            self.progress(self._done, self.steps)

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """A stop, or Ctrl-C, leaves the block."""
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            self._stop.set()

    @contextmanager
    def in_turn(self) -> Iterator[Caller]:
        """For calls that follow one another, until a stop."""
        with Caller(self.timeout, self._stop, self._hangs) as caller, self.until_stopped():
            yield caller
        self.calls += caller.calls

    def side_by_side(self, tasks: Iterable[Task], width: int, hangs: Counter[int] | None = None) -> None:
        """After a stop, or Ctrl-C, those under way end at once. They may share a count of `hangs`."""
        waiting = takewhile(lambda _: not self.is_stopped, tasks)
        under_way: dict[Future[Any], Task] = {}
        # A few are ready beyond those in flight, so that no worker waits for this thread.
        ahead = width * (16 if self.scheduler else 2)
        with workers_for(self.scheduler, width, self._stop) as (executor, stop):
            perform = partial(_perform, self.timeout, stop, None if self.scheduler else hangs)
            try:
                while True:
                    # A cluster may have lost its workers, so Ctrl-C after a stop leaves without them.
                    with nullcontext() if self.is_stopped else self.until_stopped():
                        if self.is_stopped:
                            stop.set()
                        for task in islice(waiting, ahead - len(under_way)):
                            under_way[executor.submit(perform, task.work)] = task
                        if not under_way:
                            return
                        for future in wait(under_way, 0.2, FIRST_COMPLETED).done:
                            self._finish(under_way.pop(future), future)
            finally:
                if under_way:
                    stop.set()

    def _finish(self, task: Task, future: Future[Any]) -> None:
        result, calls = result_of(future, self.scheduler)
        self.calls += calls
        if result is not None:
            task.take(result)

    def ask_models(self, prompts: Iterable[Prompt], width: int) -> dict[int, Received]:
        """The answers by the numbers of their prompts. Those that a stop kept from coming are left out."""
        answers: dict[int, Received] = {}

        def take(number: int, key: str, received: Received) -> None:
            if received.response and self.replies:
                self.replies.keep_reply(key, received.response)
            answers[number] = received._replace(response=None)
            self.advance()

        def tasks() -> Iterator[Task]:
            for number, prompt in enumerate(takewhile(lambda _: not self.is_stopped, prompts)):
                key = self._key_of(prompt)
                if kept := self._kept_reply(key):
                    self.kept_replies += 1
                    take(number, key, kept)
                else:
                    yield Task(partial(_ask, prompt), partial(take, number, key))

        self.side_by_side(tasks(), width, self._hangs)
        return answers

    def _key_of(self, prompt: Prompt) -> str:
        """A prompt that comes twice in a job is asked twice."""
        key = prompt.key()
        self._asked[key] += 1
        return f"{self._job}:{key}:{self._asked[key]}"

    def _kept_reply(self, key: str) -> Received | None:
        if self.replies and (kept := self.replies.reply_to(key)):
            response, kept_at = kept
            with suppress(ProviderError):
                return Received(reply_in(response), kept_at=kept_at)
        return None


def _perform(
    timeout: float | None, stop: Signal, hangs: Counter[int] | None, work: Callable[[Caller], Any]
) -> tuple[Any, int]:
    """The result, or None if it was stopped, and the calls that it took."""
    result = None
    with Caller(timeout, stop, hangs) as caller, suppress(Stopped):
        result = work(caller)
    return result, caller.calls


def _ask(prompt: Prompt, caller: Caller) -> Received:
    try:
        response = caller.call(prompt.provider, lambda: prompt.provider.chat(prompt.request))
        return Received(reply_in(response), response=response)
    except ProviderError as error:
        return Received(error=stated("quoted", text=error))
