"""Signing in with the access token. It travels once, in the body of a form, and never in an address."""

import secrets
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from explorer.limits import LIMITS
from .plain_pages import token_form
from .site import Site

SIGN_OUT = "sign-out"
_FORM_BYTES = 8192


def new_browser() -> str:
    return secrets.token_hex(24)


def cookie_header(site: Site, request: Request, browser: str) -> str:
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    return f"{site.cookie}={browser}; Path=/; HttpOnly; SameSite=Lax" + "; Secure" * secure


async def sign_in(site: Site, request: Request) -> Response:
    if request.method != "POST":
        return token_form()
    fields = await _fields(request)
    name = " ".join(fields.get("name", "").split())
    address = request.client.host if request.client else ""
    wrong = site.sign_ins.wrong_tokens.get(address) or 0
    if wrong >= LIMITS.wrong_tokens:
        return token_form(name, "Too many wrong tokens came from your address. Wait a minute.", 429)
    if not site.access.accepts(fields.get("token", "")):
        site.sign_ins.wrong_tokens.put(address, wrong + 1)
        return token_form(name, "That is not this server's access token. Check it, and try again.")
    if not 0 < len(name) <= LIMITS.name_characters or not name.isprintable():
        return token_form(
            "", f"Enter your name, in at most {LIMITS.name_characters} printable characters.", 400
        )
    # A new identity, so that a cookie planted before the sign-in is worth nothing after it.
    browser = new_browser()
    site.sign_ins.begin(browser, name)
    # With only a query, the browser keeps its own host and path, whatever a proxy has made of them.
    target = f"?{request.scope['query_string'].decode('latin-1')}"
    return RedirectResponse(target, 303, {"Set-Cookie": cookie_header(site, request, browser)})


async def _fields(request: Request) -> dict[str, str]:
    """Empty if the body is not our form."""
    body = b""
    try:
        async for part in request.stream():
            body += part
            if len(body) > _FORM_BYTES:
                return {}
    except ClientDisconnect:
        return {}
    return dict(parse_qsl(body.decode(errors="replace")))
