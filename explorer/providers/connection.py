"""Posting JSON to an endpoint: a bounded number at once, with retries that end in time.

This is not OpenAI's or Anthropic's client. Those add credentials and headers from the environment to every
request, whatever its address.
"""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import cached

from explorer.errors import ProviderError
from explorer.inputs.values import number
from explorer.statements import stated
from .addresses import server_of
from .in_flight import current_call

if TYPE_CHECKING:
    import httpx

WORTH_RETRYING = (408, 409, 429)


class Answered(NamedTuple):
    status: int
    body: Any
    """JSON, or else text."""
    header_names: tuple[str, ...]


@cached({}, condition=threading.Condition())
def connection_to(url: str, concurrency: int, proxy: str | None) -> "Connection":
    """One for each endpoint, in each process."""
    return Connection(concurrency, proxy)


class Connection:
    def __init__(self, concurrency: int, proxy: str | None) -> None:
        import httpx

        # Prompts go to the address that the operator gave, and nowhere that it redirects to.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=concurrency)
        try:
            # A client that is given its transport takes no proxy from the environment.
            transport = httpx.HTTPTransport(limits=limits, proxy=proxy)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise ProviderError(stated("endpoint_proxy_unusable", proxy=server_of(proxy or ""))) from None
        self._client = httpx.Client(follow_redirects=False, transport=transport)
        self._slots = threading.Semaphore(concurrency)

    def post(self, url: str, headers: Mapping[str, str], body: Any, timeout: float, retries: int) -> Answered:
        """Each request has `timeout` seconds, and so have all the waits between them together."""
        import httpx

        content, patience = json.dumps(body).encode(), timeout
        for attempt in range(retries + 1):
            pause = min(0.5 * 2**attempt, patience / 2)
            try:
                with self._slots:
                    hooks = current_call().http_extensions()
                    response = self._client.post(
                        url, content=content, headers=headers, timeout=timeout, extensions=hooks
                    )
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                if attempt == retries:
                    if isinstance(error, httpx.TimeoutException):
                        raise ProviderError(stated("endpoint_timed_out")) from None
                    raise ProviderError(stated("endpoint_not_connected", error=error)) from None
            else:
                status = response.status_code
                if attempt == retries or (status < 500 and status not in WORTH_RETRYING):
                    break
                if (pause := _asked_to_wait(response, pause)) > patience:
                    raise ProviderError(stated("endpoint_asks_long_wait", status=status, seconds=pause))
            current_call().sleep(pause)
            patience -= pause
        try:
            return Answered(response.status_code, response.json(), tuple(response.headers))
        except (ValueError, RecursionError):
            return Answered(response.status_code, response.text, tuple(response.headers))


def _asked_to_wait(response: "httpx.Response", otherwise: float) -> float:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (asked := number(response.headers.get(name))) is not None:
            return max(asked * seconds, 0)
    with suppress(ValueError):
        return max(
            parsedate_to_datetime(response.headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    return otherwise
