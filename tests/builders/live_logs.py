"""Logs of each format that grows, and a folder in which they are written, rotated and tampered with."""

import gzip
import json
import random
from itertools import chain, zip_longest

from . import agent_logs as agents
from . import conversations, events, traces
from .agent_logs import lines
from .growth import claims


def _mixed(*runs):
    return [each for each in chain(*zip_longest(*runs)) if each]


def _spans(write, **options):
    """Three runs at once, with a span to a line and each parent after its children."""
    runs = (
        [json.dumps(write([span], **options)).replace(traces.TRACE, f"{n:032x}") for span in run[::-1]]
        for n, run in enumerate([traces.failing_run(), traces.calling("a", "b!"), traces.calling("c")], 1)
    )
    return "".join(f"{line}\n" for line in _mixed(*runs))


def _otlp():
    request = conversations.otlp(conversations.refund_run("pay_55", "ORD-48213"), conversations.openinference)
    calls = [s for s in request["resourceSpans"][0]["scopeSpans"][0]["spans"] if "LLM" in json.dumps(s)]
    bare = [span | {"traceId": f"{n:032x}", "parentSpanId": ""} for n, span in enumerate(calls, 11)]
    said = {"eventName": "gen_ai.user.message", "body": {"stringValue": '{"content": "Hurry"}'}}
    records = ({"traceId": f"{n:032x}", "spanId": f"{0xA2:016x}"} | said for n in (1, 2, 9))
    return {
        "spans.jsonl": _spans(traces.otlp),
        "client.jsonl": lines(conversations.request_of([span]) for span in bare),
        "logs.jsonl": lines({"resourceLogs": [{"scopeLogs": [{"logRecords": [each]}]}]} for each in records),
    }


def _claude():
    task = agents.claude_call(
        "t1", "Task", {"prompt": "Look", "subagent_type": "scout"}, "Done", agentId="a1"
    )
    first = agents.claude_code("s2")
    resumed = first + agents.claude_lines(agents.claude_call("c9", "ls", {}, "x"), "s3", start=50)
    return {
        "s1.jsonl": lines(agents.claude_lines([("user", "Go"), *task], "s1")),
        "s1/subagents/agent-a1.jsonl": lines(agents.claude_code("s1", "a1", "Look")),
        "s1/tool-results/r.json": lines([{"role": "user", "content": "No log"}]),
        "s2.jsonl": lines([*first, first[1]]),
        "s3.jsonl": lines(line | {"sessionId": "s3"} for line in resumed),
    }


def _codex():
    spawn = agents.codex_call("c1", "spawn_agent", {}, '{"agent_id": "t2"}')
    first = agents.codex_lines(
        [agents.codex_said("user", "Go"), *spawn, *agents.codex_call("c2", "ls", {}, "x")]
    )
    told = [
        {"type": "token_count", "info": {"last_token_usage": {"input_tokens": 3}}},
        {"type": "exec_command_end", "call_id": "c2", "exit_code": 1},
    ]
    fork = agents.codex("t3", forked_from_id="t2")
    return {
        "t1.jsonl": lines([*first, *({"type": "event_msg", "payload": each} for each in told)]),
        "t2.jsonl": lines(agents.codex("t2")),
        "t3.jsonl": lines([fork[0], *agents.codex("t2")[1:], *fork[2:]]),
    }


def _dated(values, key):
    """The last date settles how the others are read."""
    days = ["03/04/2026 10:00"] * (len(values) - 1) + ["25/04/2026 10:00"]
    return lines(value | {key: day} for value, day in zip(values, days, strict=True))


TRACES = {
    "otlp": _otlp(),
    "jaeger": {"spans.jsonl": _spans(traces.jaeger)},
    "console": {"spans.jsonl": _spans(lambda spans: traces.console(spans)[0])},
    "agents": {"spans.jsonl": lines(traces.openai_agents(traces.failing_run())[::-1])},
    "langsmith": {"runs.jsonl": lines(traces.langsmith(traces.failing_run()))},
    "claude": _claude(),
    "codex": _codex(),
    "chat": {
        "runs.jsonl": lines(traces.chat(traces.calling(tool), id=tool) for tool in "abcde"),
        "messages.jsonl": lines(traces.chat(traces.failing_run())["messages"]),
        "array.json": "[\n" + lines(traces.chat(traces.calling(tool), id=tool) for tool in "fgh") + "]\n",
        "printed.json": "".join(json.dumps(traces.chat(traces.calling(t)), indent=1) + "\n" for t in "ij"),
    },
    "dates": {"s.jsonl": _dated(agents.claude_code(), "timestamp")},
}
OTHERS = {
    "events": {"a.jsonl": events.lines(events.desk()), "b.jsonl": _dated(events.desk(), "occurred_at")},
    "records": {
        "log.jsonl": claims(range(12)),
        "table.csv": "node_id,question,decision\n" + "".join(f"n{n},Pay?,yes\n" for n in range(9)),
    },
}
_JUNK = [b"oops\n", b'{"a":\n', b"[1,\n", b"\n", b' "k": 1}\n', b"]\n", b"\xe9\r\n", b'{"a": 1}\n']


class LiveFolder:
    def __init__(self, folder, logs, seed):
        self.folder, self.dice, self.rotations = folder, random.Random(seed), 0
        end = b"\r\n" if seed % 3 == 2 else b"\n"
        self.unwritten = {name: text.encode().replace(b"\n", end) for name, text in logs.items()}

    def _add(self, name, data):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("ab") as file:
            file.write(data)

    def append(self, name, lines=None, half=False):
        rest = self.unwritten[name]
        size = len(b"".join(rest.splitlines(keepends=True)[: lines or self.dice.randint(1, 4)]))
        size -= min(size, self.dice.choice([1, 2, 30])) if half else 0
        self._add(name, rest[:size])
        self.unwritten[name] = rest[size:]

    def change(self):
        name = self.dice.choice(sorted(self.unwritten))
        path, act = self.folder / name, self.dice.choice("aaaaaaaahhhhrzejd")
        if act in "ah" or not path.exists():
            self.append(name, half=act == "h")
        elif act == "e":
            old, new = self.dice.choice([(b"a", b"e"), (b"1", b"2"), (b"\n", b"")])
            head, found, tail = path.read_bytes().rpartition(old)
            path.write_bytes(head + new * bool(found) + tail)
        elif act == "j":
            self._add(name, self.dice.choice(_JUNK))
        else:
            self.rotations += 1
            if act == "r":
                self._add(f"{name}.{self.rotations}", path.read_bytes())
            elif act == "z":
                self._add(f"{name}.{self.rotations}.gz", gzip.compress(path.read_bytes(), mtime=0))
            path.unlink()
