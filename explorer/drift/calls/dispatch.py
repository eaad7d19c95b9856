"""Sends requests side by side, and keeps each reply as it arrives."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from explorer.drift.executors import executor_for, result_of
from explorer.errors import ProviderError
from explorer.limits import LIMITS
from explorer.phrases import clip, count
from explorer.providers.caller import Caller, Stopped
from explorer.providers.chat import ChatReply, Json, provider_identity, reply_in
from explorer.times import describe_time
from explorer.traces.calls.model_call import Message
from .plan import PlannedCall


class Sending(NamedTuple):
    planned: PlannedCall
    offset: int
    withheld: Message | None = None


class Received(NamedTuple):
    reply: ChatReply | None
    error: str | None
    kept_at: datetime | None = None
    """When it was given, if it is from the store of replies."""


class Replies(Protocol):
    """Answers cost money, so each is kept as it arrives, under the digest of its request."""

    def reply_to(self, request: str) -> tuple[Any, datetime] | None: ...

    def keep_reply(self, request: str, response: Any) -> None: ...


def _digest(provider: object, request: Json, draw: int) -> str:
    """`draw` tells apart the tries of a request that has no seed."""
    content = json.dumps([provider_identity(provider), request, draw], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


@dataclass
class Dispatch:
    replies: Replies | None = None
    fresh: bool = False
    timeout: float | None = LIMITS.provider_seconds
    stop: threading.Event = field(default_factory=threading.Event)
    scheduler: str | None = None
    calls: int = 0
    kept: list[datetime] = field(default_factory=list)
    _remarks: dict[str, None] = field(default_factory=dict)

    def send(self, sendings: Iterable[Sending]) -> Iterator[tuple[Sending, Received]]:
        """In the order in which they arrive. After a stop, or Ctrl-C, the rest are left out."""
        sendings = list(sendings)
        if not sendings:
            return
        providers = {id(each.planned.provider): each.planned.provider for each in sendings}
        width = sum(getattr(provider, "concurrency", 1) for provider in providers.values())
        local: dict[str, Any] = {} if self.scheduler else {"stop": self.stop, "hangs": Counter[int]()}
        waiting, under_way = iter(sendings), dict[Future[Any], tuple[Sending, str]]()
        replies = self.replies
        with executor_for(self.scheduler, width) as executor:
            try:
                while not self.stop.is_set():
                    # A few are ready beyond those in flight, so that no worker waits for this thread.
                    while len(under_way) < 2 * width * (8 if self.scheduler else 1) and (
                        each := next(waiting, None)
                    ):
                        request = each.planned.request(each.offset, each.withheld)
                        digest = _digest(each.planned.provider, request, each.offset)
                        if replies and not self.fresh and (kept := replies.reply_to(digest)):
                            yield each, self._received(each, *kept)
                        else:
                            future = executor.submit(
                                _ask, each.planned.provider, request, self.timeout, **local
                            )
                            under_way[future] = each, digest
                    if not under_way:
                        return
                    for future in wait(under_way, 0.2, FIRST_COMPLETED).done:
                        each, digest = under_way.pop(future)
                        response, error = result_of(future, self.scheduler)
                        if error or response is not None:
                            self.calls += 1
                            yield (
                                each,
                                Received(None, error) if error else self._kept(each, response, digest),
                            )
            except KeyboardInterrupt:
                self.stop.set()
            finally:
                for future, (_, digest) in under_way.items():
                    if (
                        not future.cancel()
                        and replies
                        and future.done()
                        and not future.exception()
                        and future.result()[0]
                    ):
                        replies.keep_reply(digest, future.result()[0])

    def _kept(self, each: Sending, response: Any, digest: str) -> Received:
        received = self._received(each, response, None)
        # A reply that is no answer at all may be a passing fault, and is asked for again next time.
        if received.reply and self.replies:
            self.replies.keep_reply(digest, response)
        return received

    def _received(self, each: Sending, response: Any, kept_at: datetime | None) -> Received:
        try:
            reply = reply_in(response)
        except ProviderError as error:
            return Received(None, str(error))
        self.kept += [kept_at] if kept_at else []
        self._remarks.update(dict.fromkeys(reply.remarks))
        was = each.planned.call and each.planned.call.back_end
        if was and reply.back_end and was != reply.back_end:
            self._remarks[
                f"The back end has changed: system_fingerprint {clip(str(was), 40)} → "
                f"{clip(reply.back_end, 40)}."
            ] = None
        return Received(reply, None, kept_at)

    def remarks(self) -> list[str]:
        if not self.kept:
            return list(self._remarks)
        since = describe_time(min(self.kept))
        kept = (
            f"{count(len(self.kept), 'reply was', 'replies were')} kept from before, the oldest from {since}."
        )
        return [*self._remarks, f"{kept} Use “Ask anew”, or --fresh, for new ones."]


def _ask(
    provider: Any,
    request: Json,
    timeout: float | None,
    stop: threading.Event | None = None,
    hangs: Counter[int] | None = None,
) -> tuple[Any, str | None]:
    """The response or an error, and neither if it was stopped."""
    with Caller(timeout, stop, hangs) as caller:
        try:
            return caller.call(provider, lambda: provider.chat(request)) or {}, None
        except ProviderError as error:
            return None, str(error)
        except Stopped:
            return None, None
