"""A visitor that speaks Streamlit's protocol itself, so that one machine can play a roomful."""

import html
import re
import uuid
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlencode

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

_PATIENCE = 180


class Tab:
    def __init__(self, url, cookies=None, patience=_PATIENCE):
        self._patience = patience
        self.http = httpx.Client(base_url=url, cookies=cookies, trust_env=False, timeout=_PATIENCE)
        self.http.get("/_stcore/health")
        self.xsrf = self.http.cookies["_streamlit_xsrf"]
        self._open = ExitStack()
        connection = connect(
            f"ws{url.removeprefix('http')}/_stcore/stream",
            origin=url,
            subprotocols=["streamlit"],
            additional_headers={"Cookie": "; ".join(f"{k}={v}" for k, v in self.http.cookies.items())},
            proxy=None,
            max_size=None,
            open_timeout=_PATIENCE,
            ping_interval=None,
        )
        self.socket = self._open.enter_context(connection)
        self.page, self.query, self.session, self.title, self.elements = "", "", "", "", {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.close()
        self.http.close()

    @property
    def parameters(self):
        return dict(parse_qsl(self.query))

    def visit(self, page="", **parameters):
        self.page, self.query = page, urlencode(parameters)
        return self.run()

    def run(self, *widgets):
        """Run the page with these widget values, and return its text."""
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = self.page, self.query
        message.rerun_script.widget_states.widgets.extend(widgets)
        self.socket.send(message.SerializeToString())
        for _ in range(100_000):
            reply = ForwardMsg.FromString(self.socket.recv(self._patience))
            kind = reply.WhichOneof("type")
            if kind == "new_session":
                self.session, self.elements = reply.new_session.initialize.session_id, {}
            elif kind == "page_info_changed":
                self.query = reply.page_info_changed.query_string
            elif kind == "page_config_changed":
                self.title = reply.page_config_changed.title or self.title
            elif kind == "delta":
                self.elements[tuple(reply.metadata.delta_path)] = reply.delta.new_element
            elif kind == "script_finished" and reply.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                assert not self.all("exception"), self.all("exception")
                return html.unescape(re.sub("<[^>]*>", "", "\n".join(each.body for each in self.all("html"))))
        raise AssertionError("The script did not finish.")

    def all(self, kind):
        return [getattr(element, kind) for element in self.elements.values() if element.HasField(kind)]

    def find(self, kind, label):
        return next(widget for widget in self.all(kind) if widget.label == label)

    def press(self, label, **texts):
        """`texts` go into the text boxes whose labels they name, with _ for a space."""
        boxes = {
            box.label.replace(" ", "_"): box.id for box in self.all("text_input") + self.all("text_area")
        }
        typed = [WidgetState(id=boxes[name], string_value=text) for name, text in texts.items()]
        return self.run(WidgetState(id=self.find("button", label).id, trigger_value=True), *typed)

    def put(self, name, data, file_id="file", session=None):
        return self.http.put(
            f"/_stcore/upload_file/{session or self.session}/{file_id}",
            files={"file": (name, data)},
            headers={"X-Xsrftoken": self.xsrf},
        )

    def upload(self, name, data):
        self.visit()
        widget, file_id = WidgetState(id=self.all("file_uploader")[0].id), str(uuid.uuid4())
        self.put(name, data, file_id).raise_for_status()
        widget.file_uploader_state_value.uploaded_file_info.add(name=name, size=len(data), file_id=file_id)
        return self.run(widget)
