"""Runs the real Codex and Claude Code against a scripted model on loopback, in a home of their own."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tests.builders.servers import model_server
from tests.conftest import ROOT

INSTALLED = ROOT / ".venv/makers/agents"
_SECONDS = 120


class Agent:
    """Its `script` has the replies to each prompt, in order. A reply is a text, or a list of calls."""

    def __init__(self, home, server, script):
        self.home, self.work = home, home / "work"
        self.work.mkdir(parents=True)
        self.url = server.url.removesuffix("/v1")
        self.script = {prompt: list(replies) for prompt, replies in script.items()}
        self.requests = {}
        """By the id of each call, the request that it answered."""
        self.numbers = count(1)
        server.script[:] = [self.answer]
        server.headers = {"Content-Type": "text/event-stream"}

    def next_reply(self, messages):
        for message in reversed(messages):
            written = json.dumps(message)
            if prompts := [prompt for prompt in self.script if prompt in written]:
                replies = self.script[max(prompts, key=written.rfind)]
                return replies.pop(0) if replies else "Done."
        return "Done."

    def call_id(self, request):
        name = f"call_{next(self.numbers)}"
        self.requests[name] = request
        return name

    def start(self, program, *arguments, **settings):
        """Whatever else it might ask the network for goes to the scripted server, which refuses it."""
        node = Path(shutil.which("node") or ROOT / ".venv/node/bin/node").parent
        own = {"HOME": str(self.home), "TMPDIR": str(self.home), "PATH": f"{node}{os.pathsep}{os.defpath}"}
        proxies = {"HTTPS_PROXY": self.url, "HTTP_PROXY": self.url, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            [INSTALLED / "node_modules/.bin" / program, *arguments],
            cwd=self.work,
            env=own | proxies | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def _streamed(events):
    return 200, "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events), 0


_CODEX_CONFIG = """
model_provider = "scripted"
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.apps = false
features.shell_snapshot = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class Codex(Agent):
    @property
    def logs(self):
        return self.home / ".codex/sessions"

    def run(self, *arguments):
        """Gives the id of the thread."""
        rules = self.home / ".codex/rules"
        rules.mkdir(parents=True, exist_ok=True)
        (rules / "default.rules").write_text('prefix_rule(pattern=["touch"], decision="forbidden")')
        (rules.parent / "config.toml").write_text(_CODEX_CONFIG.format(url=self.url))
        printed = self.start("codex", "exec", "--json", "--skip-git-repo-check", *arguments)
        return json.loads(printed.splitlines()[0])["thread_id"]

    def answer(self, request):
        told = [item for item in request["input"] if item.get("type") in ("message", "agent_message")]
        reply = self.next_reply([item for item in told if item.get("role") != "assistant"])
        if type(reply) is str:
            items = [
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
            ]
        else:
            items = [self._call(*call) | {"call_id": self.call_id(request)} for call in reply]
        usage = {"input_tokens": 1000, "output_tokens": 7, "total_tokens": 1007}
        response = {"id": f"resp_{next(self.numbers)}"}
        return _streamed(
            [
                {"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": response | {"usage": usage}},
            ]
        )

    def _call(self, name, given):
        if type(given) is str:
            return {"type": "custom_tool_call", "name": name, "input": given}
        namespace, _, name = name.rpartition(".")
        call = {"type": "function_call", "name": name, "arguments": json.dumps(given)}
        return call | {"namespace": namespace} if namespace else call


class ClaudeCode(Agent):
    @property
    def logs(self):
        return self.home / ".claude/projects"

    def run(self, prompt, *arguments):
        """Gives the id of the session."""
        printed = self.start(
            "claude",
            *("-p", prompt, "--output-format", "json", "--permission-mode", "default", *arguments),
            *("--allowedTools", "Bash(cat:*)", "Bash(ls:*)", "Agent", "Workflow"),
            ANTHROPIC_BASE_URL=self.url,
            ANTHROPIC_API_KEY="made-up",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            DISABLE_TELEMETRY="1",
            DISABLE_ERROR_REPORTING="1",
            DISABLE_AUTOUPDATER="1",
        )
        return json.loads(printed)["session_id"]

    def answer(self, request):
        told = [message for message in request["messages"] if message["role"] == "user"]
        reply = self.next_reply(told) if request.get("tools") else "Done."
        if type(reply) is str:
            blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply})]
        else:
            blocks = [
                (
                    {"type": "tool_use", "id": self.call_id(request), "name": name, "input": {}},
                    {"type": "input_json_delta", "partial_json": json.dumps(given)},
                )
                for name, given in reply
            ]
        message = {"id": f"msg_{next(self.numbers)}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": {"input_tokens": 1000, "output_tokens": 1}}
        events = [{"type": "message_start", "message": message}]
        for index, (block, delta) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": "end_turn" if type(reply) is str else "tool_use"}
        events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 7}})
        return _streamed([*events, {"type": "message_stop"}])


@contextmanager
def scripted(program, home, script):
    with model_server() as server:
        yield program(home, server, script)
