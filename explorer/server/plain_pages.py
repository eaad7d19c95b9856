"""The pages that a visitor gets instead of the app. They need no script and no other request."""

from html import escape

from starlette.responses import HTMLResponse

from explorer.limits import LIMITS

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { margin: 0; background: light-dark(#fff, #0e1117); color: light-dark(#31333f, #fafafa); }
main { max-width: 26rem; margin: 16vh auto 0; padding: 0 1.2rem; }
h1 { font-size: 1.5rem; margin: 0 0 .6rem; }
label { display: block; margin-top: 1rem; font-weight: 600; }
small { display: block; opacity: .75; }
input, button { box-sizing: border-box; width: 100%;
  padding: .5rem .7rem; font: inherit; border-radius: .5rem; }
input { margin: .2rem 0; border: 1px solid #888; background: #8881; }
button { margin-top: 1.4rem; border: 0; background: #1f5fbf; color: #fff; cursor: pointer; }
:focus-visible { outline: 2px solid #4d8fec; outline-offset: 2px; }
[role=alert] { padding: .55rem .8rem; border-radius: .5rem; background: #e0454526; }
"""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'self'",
}


def _page(title: str, body: str, status: int) -> HTMLResponse:
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title} · Decision Explorer</title><style>{_STYLE}</style>"
        f"<main><h1>Decision Explorer</h1>{body}</main></html>",
        status,
        _HEADERS,
    )


def refusal(message: str, status: int = 403) -> HTMLResponse:
    return _page("Refused", f'<p role="alert">{escape(message)}</p>', status)


def token_form(name: str = "", problem: str | None = None, status: int = 401) -> HTMLResponse:
    """The form posts to the address that was asked for, so a link survives signing in."""
    intro = (
        f'<p role="alert">{escape(problem)}</p>' if problem else "<p>Sign in to see this server's cases.</p>"
    )
    body = f"""{intro}<form method="post">
      <label for="name">Your name</label>
      <input id="name" name="name" value="{escape(name)}" maxlength="{LIMITS.name_characters}"
        autocomplete="username" aria-describedby="name-help" required {"" if name else "autofocus"}>
      <small id="name-help">Your notes and verdicts carry it.</small>
      <label for="token">Access token</label>
      <input id="token" name="token" type="password" autocomplete="current-password"
        aria-describedby="token-help" required {"autofocus" if name else ""}>
      <small id="token-help">Whoever runs this server has it.</small>
      <button>Sign in</button></form>"""
    return _page("Sign in", body, status)
