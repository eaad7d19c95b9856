"""The app under Streamlit's AppTest: every page's logic, without a server or a browser."""

import html
import json
import re
from unittest.mock import patch

from streamlit.testing.v1 import AppTest, app_test

from tests.builders.records import as_bytes
from tests.conftest import ROOT


class Visitor:
    """It has the verbs of the browser's driver. An exception on a page fails the test."""

    def visit(self, page="open", **parameters):
        self.app = AppTest.from_file(ROOT / "app.py", default_timeout=180)
        self.app.query_params.update(parameters)
        self.app.switch_page(f"pages/{page}.py")
        self._run()

    def _run(self, **state):
        """AppTest cannot yet click in a table or a component, so `state` is sent as a browser does."""
        states = self.app._tree.get_widget_states()
        if state:
            states.widgets.add(**state)
        # AppTest forgets before each run that the app has its own navigation, and would skip its frame.
        with patch.object(app_test, "PagesManager", type("Unshared", (app_test.PagesManager,), {})):
            self.app._run(states)
        assert not self.app.exception, self.app.exception

    def go(self, title):
        self.app.switch_page(f"pages/{title.lower()}.py")
        self._run()

    @property
    def parameters(self):
        return {
            name: value if isinstance(value, str) else value[0]
            for name, value in self.app.query_params.items()
        }

    def all(self, *kinds, within=None):
        block = self.app.get_by_key(within) if within else self.app.main
        return [element for element in block if element.type in kinds]

    def text(self, within=None):
        bodies = "\n".join(element.proto.body for element in self.all("html", within=within))
        return html.unescape(re.sub("<[^>]*>", "", bodies))

    def sees(self, text, within=None):
        assert text in self.text(within)

    def widget(self, label, *kinds):
        return next(each for each in self.all(*kinds) if each.label.startswith(label))

    def press(self, name, within=None):
        """A button, or one of the options that stand in a row."""
        if button := next((each for each in self.all("button", within=within) if each.label == name), None):
            button.click()
        else:
            group = next(each for each in self.all("button_group") if name in each.options)
            return self._run(id=group.id, string_array_value={"data": [name]})
        return self._run()

    def type(self, label, text):
        self.widget(label, "text_input", "text_area").set_value(text)
        self._run()

    def fill(self, label, value):
        """In a form, which takes it only when it is submitted."""
        self.widget(label, "text_input", "text_area", "selectbox").set_value(value)

    def choose(self, label, option):
        self.widget(label, "selectbox", "multiselect").select(option)
        self._run()

    def upload(self, files):
        box = self.all("file_uploader")[0]
        listed = [(name, as_bytes(content), "application/octet-stream") for name, content in files.items()]
        box.set_value(listed if box.accept_multiple_files else listed[0])
        self._run()

    def open(self, files, page, **parameters):
        self.visit()
        self.upload(files)
        self.sees("Recognised as")
        self.visit(page, case=self.parameters["case"], **parameters)

    def click_row(self, row, table=-1):
        rows = self._components("explorer_rows")[table]
        self._trigger(rows, "picked", {"place": row, "of": json.loads(rows.json)["digest"]})

    def column(self, heading, table=-1):
        data = json.loads(self._components("explorer_rows")[table].json)
        return [row[data["headings"].index(heading)] for row in data["rows"]]

    def _trigger(self, component, event, value):
        events = f"$$STREAMLIT_INTERNAL_KEY_{component.id}__events"
        self._run(id=events, json_trigger_value=json.dumps([{"event": event, "value": value}]))

    def _components(self, name):
        return [each.proto for each in self.all("bidi_component") if each.proto.component_name == name]

    def _component(self, name):
        return self._components(name)[0]

    @property
    def drawing(self):
        return json.loads(self._component("explorer_canvas").json)

    @property
    def view(self):
        """What the canvas is told of the selection, the marks and what is hidden."""
        return json.loads(self._component("explorer_view").json)

    def click_node(self, text):
        """The first node whose name or answer is this text."""
        node = next(n["id"] for n in self.drawing["nodes"] if text in (n["card"]["name"], n["card"]["body"]))
        self._trigger(
            self._component("explorer_canvas"), "clicked", {"drawing": self.drawing["id"], "node": node}
        )

    def names(self, numbers):
        return [self.drawing["nodes"][number]["card"]["name"] for number in sorted(numbers)]

    def marks(self):
        view = self.view
        words = (None if mark is None else view["legend"][mark]["word"] for mark in view["marks"])
        return dict(zip((node["card"]["name"] for node in self.drawing["nodes"]), words, strict=True))

    def chart(self, key):
        return next(each.proto.spec for each in self.all("plotly_chart") if each.proto.id.endswith(f"-{key}"))
