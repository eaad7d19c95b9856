import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import PATIENCE, App
from tests.server.process import serving

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    """Chromium. Without one these tests fail; they never skip."""
    names = (os.environ.get("EXPLORER_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, names)), None),
            args=[
                *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
                # Stopping requests by a route would also turn off the browser's cache.
                *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
            ],
        )


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as running:
        yield running


@pytest.fixture
def visitor(browser):
    """Makes visitors.

    Any request that would leave loopback is stopped, and fails the test, as a script error does.
    """
    contexts, faults = [], []

    def is_outside(url):
        return (
            urlsplit(url).scheme in ("http", "https", "ws", "wss") and urlsplit(url).hostname != "127.0.0.1"
        )

    def make(server, **options):
        contexts.append(context := browser.new_context(viewport={"width": 1440, "height": 1000}, **options))
        context.on("request", lambda request: is_outside(request.url) and faults.append(request.url))
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("websocket", lambda socket: is_outside(socket.url) and faults.append(socket.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        return App(page, server)

    yield make
    for context in contexts:
        # Playwright does not report favicon requests.
        for page in context.pages:
            icons = page.evaluate(
                "[...document.querySelectorAll('link[rel*=icon]')].map((link) => link.href)"
            )
            faults.extend(filter(is_outside, icons))
        context.close()
    assert faults == []


@pytest.fixture
def app(visitor, server):
    known = len(server.log.read_text())
    yield visitor(server)
    assert "Traceback" not in server.log.read_text()[known:], server.log.read_text()[known:]
