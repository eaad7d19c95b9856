"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG = object()
"""A step of a script: no reply ever. The server's `hung_up` is released when the client leaves."""


class Sent(NamedTuple):
    headers: object
    body: dict
    path: str


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        server, asked = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(Sent(self.headers, asked, self.path))
            step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        if step is HANG:
            self.close_connection = True
            self.rfile.read(1)
            server.hung_up.release()
            return
        status, body, delay = step(asked) if callable(step) else step
        time.sleep(delay)
        with server.lock:
            server.busy -= 1
        data = (body if type(body) is str else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in (server.headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


@contextmanager
def model_server(*script):
    """Plays its `script` of (status, body, delay), or of functions that give one, and repeats the last."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.lock, server.requests, server.busy, server.busiest = threading.Lock(), [], 0, 0
        server.hung_up = threading.Semaphore(0)
        server.script, server.url = list(script), f"http://127.0.0.1:{server.server_port}/v1"
        server.headers = {"Content-Type": "application/json", "Retry-After-Ms": "1", "Location": "/elsewhere"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def reply(text=None, *calls, delay=0, finish="stop", refusal=None, **more):
    """Each call is a tool and its arguments."""
    listed = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": listed or None, "refusal": refusal}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], **more}, delay


def as_recorded(messages, instead=lambda request: None):
    """Answers as the conversation goes on, unless `instead` gives a reply."""

    def answer(request):
        said = messages[len(request["messages"])]
        return instead(request) or (200, {"choices": [{"message": said}]}, 0)

    return answer
