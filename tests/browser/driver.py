"""A real server, and the app in a real browser as a reviewer uses it."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.conftest import ROOT


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    log: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(home, *words, plain_streamlit=False, environment=None, port=None):
    port = port or free_port()
    if plain_streamlit:
        command = ["streamlit", "run", ROOT / "app.py", "--server.port", port, *words]
    else:
        command = ["explorer", "serve", "--port", port, *words]
    log, url = home / f"server-{port}.log", f"http://127.0.0.1:{port}"
    variables = os.environ | {"EXPLORER_HOME": str(home), "PYTHONPATH": str(ROOT)} | (environment or {})
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)], cwd=home, env=variables, stdout=output, stderr=output
        )
    try:
        _wait_for(url, process, log)
        yield Server(url, process, log)
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


def _wait_for(url, process, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert process.poll() is None, log.read_text()
        try:
            return direct.open(f"{url}/_stcore/health", timeout=5).close()
        except OSError:
            time.sleep(0.1)
    raise AssertionError(f"The server did not start: {log.read_text()}")


class App:
    def __init__(self, page, server):
        self.page, self.server = page, server

    def visit(self, path="", **parameters):
        self.page.goto(f"{self.server.url}/{path}?{urlencode(parameters)}")
        expect(self.page.locator(".dx h1")).to_be_visible()
        self.settle()

    def settle(self):
        """Wait until no script has run for a moment."""
        self.page.evaluate(
            """async () => {
              for (let quiet = 0, turns = 0; quiet < 8 && turns < 4000; turns++) {
                await new Promise((done) => setTimeout(done, 50));
                quiet = document.querySelector("[data-test-script-state=notRunning]") ? quiet + 1 : 0;
              }
            }"""
        )

    @property
    def parameters(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def sees(self, text, within="[data-testid=stMain]"):
        expect(self.page.locator(within)).to_contain_text(text)

    def go(self, title):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
        expect(self.page).to_have_title(f"{title} · Decision Explorer")
        self.settle()

    def press(self, name):
        self.page.locator("button:visible", has_text=name).first.click()
        self.settle()

    def type(self, label, text):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(text)
        box.press("Enter")
        self.settle()

    def choose(self, label, option):
        """The list closes if the page moves under it, as it does while an expander opens."""
        box = self.page.get_by_role("combobox", name=label).first
        for tries_left in reversed(range(5)):
            box.scroll_into_view_if_needed()
            self.settle()
            box.click()
            box.fill(option)
            try:
                self.page.get_by_role("option", name=option).first.click(timeout=5000)
                break
            except PlaywrightTimeout:
                if not tries_left:
                    raise
        self.settle()

    def upload(self, *paths):
        folder = paths[0].is_dir()
        self.page.locator("input[type=file]").nth(int(folder)).set_input_files(paths[0] if folder else paths)
        self.settle()

    def click_row(self, row):
        grid = self.page.get_by_test_id("stDataFrame").last
        expect(grid.locator("canvas").first).to_be_visible()
        grid.scroll_into_view_if_needed()
        self.settle()
        box = grid.bounding_box()
        self.page.mouse.click(box["x"] + 40, box["y"] + 33 * (row + 1.5), delay=60)
        self.settle()

    def canvas(self, expression, argument=None):
        """Evaluate JavaScript with `g` as the graph on the canvas, and `names` for naming its nodes."""
        prelude = """
          const g = root.graph;
          const names = (ids) => [...ids].sort((a, b) => a - b).map((id) => g.data.nodes[id].card.name);
        """
        return self.page.locator(".dx-canvas[data-ready]").evaluate(
            f"(root, argument) => {{ {prelude} return {expression}; }}", argument
        )

    def click_node(self, text):
        """Click, with the mouse, the first node whose name or answer is this text."""
        self.page.locator(".dx-canvas[data-ready] .dx-stage").scroll_into_view_if_needed()
        at = self.canvas(
            "g.network.canvasToDOM(g.data.nodes.find((n) => [n.card.name, n.card.body].includes(argument)))",
            text,
        )
        self.page.locator(".dx-stage").click(position=at)

    def lit(self):
        return self.canvas(
            "({ why: names(g.lit.why), where: names(g.lit.where), impact: names(g.lit.impact) })"
        )

    def marks(self):
        return self.canvas(
            "Object.fromEntries(g.data.nodes.map((n) => [n.card.name, "
            "g.view.legend[g.view.marks[n.id]]?.word]))"
        )

    def picture(self):
        """Where every node is on the screen."""
        return self.canvas("g.data.nodes.map(({ id }) => g.network.canvasToDOM(g.network.body.nodes[id]))")
