"""OTLP over HTTP, with the status codes of its specification."""

import asyncio
import json

from google.rpc.status_pb2 import Status
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from explorer.errors import AccessError
from explorer.limits import LIMITS
from explorer.server.site import Site
from .requests import JSON, PROTOBUF, SIGNALS, RefusalError, as_line, too_large
from .spool import Spool

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    405: {"Allow": "POST"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}
_BODY_SECONDS = 60


class Receiver:
    def __init__(self, site: Site, spool: Spool | None) -> None:
        self._site, self._spool = site, spool
        self._under_way = 0

    async def answer(self, request: Request, path: str) -> Response:
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            spool = self._admit(request, content_type)
            await self._take(request, path, content_type, spool)
        except RefusalError as refusal:
            status, said = refusal.status, str(refusal)
            if content_type == PROTOBUF:
                return Response(
                    Status(message=said).SerializeToString(), status, _HEADERS.get(status), PROTOBUF
                )
            return Response(json.dumps({"message": said}), status, _HEADERS.get(status), JSON)
        return Response(b"" if content_type == PROTOBUF else b"{}", media_type=content_type)

    def _admit(self, request: Request, content_type: str) -> Spool:
        try:
            self._site.access.check_request(request.headers, request.client and request.client.host)
        except AccessError as error:
            raise RefusalError(403, str(error)) from None
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise RefusalError(403, "This request was made by another site's page.")
        if self._spool is None:
            raise RefusalError(404, "This server receives nothing. Start it with --receive FOLDER.")
        if self._site.access.token:
            self._check_token(request)
        if request.method != "POST":
            raise RefusalError(405, "Send OTLP with POST.")
        if content_type not in (PROTOBUF, JSON):
            raise RefusalError(415, f"Send {PROTOBUF} or {JSON}.")
        if self._under_way >= LIMITS.received_at_once:
            raise RefusalError(429, "Requests come faster than they can be written. Send it again.")
        return self._spool

    def _check_token(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        address, wrong_tokens = (
            request.client.host if request.client else "",
            self._site.sign_ins.wrong_tokens,
        )
        # Apart from those of the sign-in form, so that a misconfigured exporter locks no reviewer out.
        key = f"exporter {address}"
        if (wrong := wrong_tokens.get(key) or 0) >= LIMITS.wrong_tokens:
            raise RefusalError(429, "Too many wrong tokens came from your address. Wait a minute.")
        if scheme.lower() != "bearer" or not self._site.access.accepts(token):
            if token:
                wrong_tokens.put(key, wrong + 1)
            raise RefusalError(401, "Send the server's token, as the header `Authorization: Bearer TOKEN`.")

    async def _take(self, request: Request, path: str, content_type: str, spool: Spool) -> None:
        encoding = request.headers.get("content-encoding", "identity").strip().lower()
        if encoding not in ("identity", "gzip"):
            raise RefusalError(415, "Send it unpacked, or packed with gzip.")

        def store(body: bytes) -> None:
            if line := as_line(body, SIGNALS[path], content_type, is_packed=encoding == "gzip"):
                spool.append(line)

        self._under_way += 1
        try:
            await asyncio.to_thread(store, await asyncio.wait_for(_body_of(request), _BODY_SECONDS))
        except (ClientDisconnect, TimeoutError):
            raise RefusalError(503, "The body did not arrive whole. Send it again.") from None
        except OSError as error:
            raise RefusalError(503, f"It could not be written ({error.strerror}). Send it again.") from None
        finally:
            self._under_way -= 1


async def _body_of(request: Request) -> bytes:
    """One that is too large is read on, or its sender would see a broken connection and try again."""
    parts, size = [], 0
    async for part in request.stream():
        size += len(part)
        if size <= LIMITS.received_bytes:
            parts.append(part)
        elif size > 8 * LIMITS.received_bytes:
            break
    if size > LIMITS.received_bytes:
        raise too_large()
    return b"".join(parts)
