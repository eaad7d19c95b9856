"""Puts `places.js` and `guards.js` into the app's HTML. As components they would come too late."""

import json
from importlib.resources import files

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .shell import PAGES
from .visit import CARRIED, HEADING

_FOR_THE_PLAIN_FILE = (b"accept-encoding", b"if-none-match", b"if-modified-since", b"range")


class PlaceKeeper:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._base = app, st.get_option("server.baseUrlPath").strip("/")
        script = files(__package__).joinpath("places.js").read_text(encoding="utf-8")
        given = json.dumps({"carried": CARRIED, "pages": list(PAGES), "heading": HEADING})
        guards = files(__package__).joinpath("guards.js").read_text(encoding="utf-8")
        self._head = f"<script>{guards}</script><script>{script}({given});</script></head>".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = scope.get("path", "").strip("/").removeprefix(self._base).strip("/")
        if scope.get("method") != "GET" or page not in ("", *PAGES):
            return await self._app(scope, receive, send)
        held: list[Message] = []

        async def hold(message: Message) -> None:
            held.append(message)

        headers = [each for each in scope["headers"] if each[0] not in _FOR_THE_PLAIN_FILE]
        await self._app({**scope, "headers": headers, "extensions": {}}, receive, hold)
        body = b"".join(each.get("body", b"") for each in held).replace(b"</head>", self._head, 1)
        MutableHeaders(scope=held[0])["content-length"] = str(len(body))
        await send(held[0])
        return await send({"type": "http.response.body", "body": body})
