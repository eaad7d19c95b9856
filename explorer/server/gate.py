"""The gate that every request passes: pages, the websocket, uploads and downloads alike."""

import logging
import re

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from explorer.errors import AccessError
from explorer.limits import MB
from . import token_sign_in
from .plain_pages import refusal
from .receiving.endpoint import Receiver
from .receiving.requests import SIGNALS
from .settings import current_settings
from .site import current_site
from .streamlit_internals import DOWNLOADS, FOR_OPERATORS, HEALTH, LOG_OUT, STATIC, UPLOAD, downloads_offered

_BROWSER = re.compile(r"[0-9a-f]{48}")
_HEADERS = {"X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "same-origin"}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._site = app, current_site()
        self._base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
        self._logged: set[str] = set()
        self._receiver = Receiver(self._site, current_settings().spool)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        browser = connection.cookies.get(self._site.cookie, "")
        browser = browser if _BROWSER.fullmatch(browser) else ""
        if scope["type"] == "websocket":
            return await self._socket(connection, browser, receive, send)
        request = Request(scope, receive)
        path = scope["path"].removeprefix(self._base).strip("/")
        try:
            answer = await self._answer(request, path, browser)
            signs_out = self._is_sign_out(request, path)
        except AccessError as error:
            answer = refusal(str(error))
            signs_out = False
        if signs_out:
            self._site.sign_out(browser)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if signs_out:
                    headers["Clear-Site-Data"] = '"storage"'
                # A proxy may cache static files, and would hand their cookie to everybody.
                is_newcomer = self._site.access.shared and not (browser or answer or path.startswith(STATIC))
                if path.startswith(DOWNLOADS):
                    headers["Cache-Control"] = "no-store"
                # Whoever comes after a sign-out is another visitor. Open tabs stay the last one's.
                elif is_newcomer or signs_out:
                    cookie = token_sign_in.cookie_header(self._site, request, token_sign_in.new_browser())
                    headers.append("Set-Cookie", cookie)
                    headers["Cache-Control"] = "no-store"
            await send(message)

        return await (answer or self._app)(scope, receive, send_with_headers)

    def _is_sign_out(self, request: Request, path: str) -> bool:
        access = self._site.access
        if access.identity_providers:
            return path == LOG_OUT
        is_own_link = request.headers.get("sec-fetch-site") != "cross-site"
        return bool(access.token) and path == token_sign_in.SIGN_OUT and is_own_link

    async def _answer(self, request: Request, path: str, browser: str) -> Response | None:
        """Our own answer, or None if the request goes on to Streamlit."""
        site = self._site
        if path == HEALTH:
            return None
        if path in SIGNALS:
            return await self._receiver.answer(request, path)
        site.access.check_request(request.headers, request.client and request.client.host)
        if not site.access.shared:
            return None
        signed_in = site.sign_ins.name_of(browser) is not None
        if site.access.token and path == token_sign_in.SIGN_OUT:
            return RedirectResponse("./", 303, {"Cache-Control": "no-store"})
        # A second tab may still show the form after the first has signed in.
        if site.access.token and (not signed_in or request.method == "POST"):
            return await token_sign_in.sign_in(site, request)
        if path.startswith(FOR_OPERATORS):
            raise AccessError("A shared server does not offer this endpoint. Use the app's pages.")
        upload, download = UPLOAD.fullmatch(path), path.startswith(DOWNLOADS)
        # OpenID Connect starts from inside the app, so strangers may load its empty frame, and no more.
        if (upload or download) and site.access.needs_sign_in and not signed_in:
            raise AccessError("Sign in first: open the app's front page.")
        if download and site.guests:
            guest = site.guests.get(browser)
            if guest is None or path.removeprefix(DOWNLOADS) not in guest.downloads:
                raise AccessError(
                    "This download was not offered to you. Reload the app, and press its button."
                )
        return self._upload(request, browser, *upload.groups()) if upload else None

    def _upload(self, request: Request, browser: str, session: str, file: str) -> Response | None:
        """Streamlit limits one file, and would hold any number of them in memory."""
        site = self._site
        if session not in site.tabs.of(browser):
            raise AccessError("This upload belongs to no page of yours. Allow cookies, and reload the page.")
        if request.method == "DELETE":
            site.tabs.release(session, file)
        if request.method != "PUT" or site.guests is None:
            return None
        quotas, waiting = site.guests.quotas, site.tabs.waiting(browser)
        size = request.headers.get("content-length", "")
        if not size.isdecimal() or "transfer-encoding" in request.headers:
            return refusal("The upload does not state its size. Send it with a Content-Length.", 411)
        if sum(waiting) + int(size) > quotas.waiting_bytes or len(waiting) >= 2 * quotas.files:
            return refusal(
                f"This demo takes {quotas.case_bytes / MB:g} MB and {quotas.files:,} files at a time. "
                "Send fewer.",
                413,
            )
        site.tabs.hold(session, file, int(size))
        return None

    async def _socket(self, connection: HTTPConnection, browser: str, receive: Receive, send: Send) -> None:
        site = self._site
        try:
            site.access.check_request(connection.headers, connection.client and connection.client.host)
        except AccessError as error:
            # A browser does not show why a websocket was refused, so the operator is told, once.
            if str(error) not in self._logged:
                self._logged.add(str(error))
                logging.getLogger(__name__).warning("A connection was refused. %s", error)
            return await send({"type": "websocket.close", "code": 1008})
        if site.access.token and site.sign_ins.name_of(browser) is None:
            return await send({"type": "websocket.close", "code": 1008})

        async def send_noting_downloads(message: Message) -> None:
            if site.guests and (guest := site.guests.get(browser)):
                offered = downloads_offered(message.get("bytes") or b"")
                guest.downloads.extend(offered.difference(guest.downloads))
            await send(message)

        return await self._app(connection.scope, receive, send_noting_downloads)
