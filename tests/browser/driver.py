"""The app in a real browser, as a reviewer uses it."""

import json
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE = 90_000
_RENDERED = """(views) =>
  document.querySelector("[data-test-script-state=notRunning]") &&
  !document.querySelector("[data-stale=true], [data-testid=stSkeleton]") &&
  views.every((view) => [...document.querySelectorAll(".dx-canvas[data-ready]")].some(
    (root) => JSON.stringify(root.graph.view) === JSON.stringify(view)))"""


class App:
    """No action waits for a length of time. Each waits for the run of the script that it starts, which it
    sees on the websocket, and then until the page shows what that run sent.
    """

    def __init__(self, page, server):
        self.page, self.server = page, server
        self._runs, self._phase, self._views = 0, "idle", []
        page.on("websocket", self._listen)

    def _listen(self, socket):
        views, before = {}, []

        def sent(frame):
            message = BackMsg.FromString(frame)
            if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
                self._phase = "asked"

        def received(frame):
            message = ForwardMsg.FromString(frame)
            kind, component = message.WhichOneof("type"), message.delta.new_element.bidi_component
            if component.component_name == "explorer_view":
                views[message.hash] = json.loads(component.json)
            if kind == "new_session":
                before[:] = self._phase, self._views
                self._phase, self._views = "running", []
            elif view := views.get(message.ref_hash or message.hash):
                self._views.append(view)
            elif kind == "script_finished" and self._phase == "running":
                if message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                    self._runs, self._phase = self._runs + 1, "idle"
                elif message.script_finished == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY:
                    self._phase, self._views = before

        socket.on("framesent", sent)
        socket.on("framereceived", received)

    @contextmanager
    def running(self):
        """Around anything that makes the page's script run."""
        before = self._runs
        yield
        self.rendered(before + 1)

    def rendered(self, runs=1):
        deadline = time.monotonic() + PATIENCE / 1000
        while self._runs < runs or self._phase != "idle":
            assert time.monotonic() < deadline, f"The script is {self._phase}, and has not run to its end."
            self.page.wait_for_timeout(20)
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.page.wait_for_function(_RENDERED, arg=self._views)

    def visit(self, path="", **parameters):
        with self.running():
            self.page.goto(f"{self.server.url}/{path}?{urlencode(parameters)}")
        expect(self.page.locator(".dx h1")).to_be_visible()

    def reload(self):
        with self.running():
            self.page.reload()

    def go(self, title):
        with self.running():
            self.page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
        expect(self.page).to_have_title(f"{title} · Decision Explorer")

    def button(self, name):
        return self.page.locator("button:visible:not(.dx-rows *)", has_text=name).first

    def press(self, name):
        with self.running():
            self.button(name).click()

    def unfold(self, title):
        """What is inside moves while it opens, so a click could begin on one thing and end on another."""
        fold = self.page.locator("details", has=self.page.locator("summary", has_text=title)).last
        fold.locator("summary").first.click()
        self.page.wait_for_function("(fold) => fold.open && !fold.style.overflow", arg=fold.element_handle())

    def download(self, name, path):
        with self.page.expect_download() as started:
            self.button(name).click()
        started.value.save_as(path)
        return started.value

    def type(self, label, text):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(text)
        with self.running():
            box.press("Enter")

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(option)
        with self.running():
            self.page.get_by_role("option", name=option).first.click()

    def upload(self, *paths):
        folder = paths[0].is_dir()
        with self.running():
            self.page.locator("input[type=file]").nth(int(folder)).set_input_files(
                paths[0] if folder else paths
            )

    def click_row(self, row, table=-1):
        with self.running():
            self.page.locator(".dx-rows").nth(table).locator("tbody tr").nth(row).locator("td").first.click()

    def click_node(self, text):
        with self.running():
            self.point_at(text)

    def point_at(self, text):
        """Click, with the mouse, the first node whose name or answer is this text."""
        self.page.locator(".dx-canvas[data-ready] .dx-stage").scroll_into_view_if_needed()
        at = self.canvas(
            "g.network.canvasToDOM(g.data.nodes.find((n) => [n.card.name, n.card.body].includes(argument)))",
            text,
        )
        self.page.locator(".dx-stage").click(position=at)

    @property
    def parameters(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def sees(self, text, within="[data-testid=stMain]"):
        expect(self.page.locator(within)).to_contain_text(text)

    def canvas(self, expression, argument=None):
        """Evaluate JavaScript with `g` as the graph on the canvas, and `names` for naming its nodes."""
        prelude = """
          const g = root.graph;
          const names = (ids) => [...ids].sort((a, b) => a - b).map((id) => g.data.nodes[id].card.name);
        """
        return self.page.locator(".dx-canvas[data-ready]").evaluate(
            f"(root, argument) => {{ {prelude} return {expression}; }}", argument
        )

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
