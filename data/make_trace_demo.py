"""Writes the demo of agent traces as OTLP/JSON: `python data/make_trace_demo.py [FOLDER]`.

Every agent, customer and result is invented. The output is the same on every run.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any

from explorer.providers.demo_agent import DEMO_AGENT

TOOLS = {
    "find_booking": ("Look up a booking by its reference.", "booking"),
    "search_trains": ("List today's trains to a city.", "to"),
    "rebook": ("Move a ticket to another train.", "ticket train"),
    "issue_voucher": ("Give the holder of a ticket a night in a hotel.", "ticket"),
    "ask_fares_desk": ("Ask a colleague what a ticket covers.", "booking"),
    "send_message": ("Write to the customer.", "text"),
}
SYSTEM = "You help a railway's customers. Look up the booking before you change anything."
MISSED = "I missed my connection in Basel. Please get me to Milan tonight. My booking is K7Q2RD."
SEEDS = (1, 2, 54, 104, 105, 106)
"""With these, the demo agent makes the choices that are written here."""
FIRST_MORNING = 1_772_442_000 * 10**9


class Run:
    def __init__(self, number: int, seed: int) -> None:
        self.seed = seed
        self.trace = hashlib.sha256(f"run {number}".encode()).hexdigest()[:32]
        self.now = FIRST_MORNING + number * 86_400 * 10**9
        self.spans: list[dict[str, Any]] = []
        self.open: list[str] = []
        self.begun = 0
        self.messages: list[dict[str, Any]] = []

    @contextmanager
    def span(self, name: str, keys: dict[str, str], error: str | None = None) -> Iterator[dict[str, Any]]:
        self.begun += 1
        span: dict[str, Any] = {
            "traceId": self.trace,
            "spanId": f"{self.trace[:12]}{self.begun:04x}",
            "parentSpanId": self.open[-1] if self.open else "",
            "name": name,
            "startTimeUnixNano": str(self.now),
            "attributes": attributes(keys),
            "status": {"code": 2, "message": error} if error else {},
        }
        self.open.append(span["spanId"])
        yield span
        self.open.pop()
        self.now += 240_000_000
        self.spans.append(span | {"endTimeUnixNano": str(self.now)})

    @contextmanager
    def agent(self, name: str, request: str) -> Iterator[None]:
        outer, self.messages = self.messages, [said("system", SYSTEM), said("user", request)]
        with self.span(
            f"invoke_agent {name}", {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        ):
            yield
        self.messages = outer

    def reply(self, message: dict[str, Any]) -> None:
        asked = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": DEMO_AGENT,
            "gen_ai.request.seed": str(self.seed),
            "gen_ai.tool.definitions": json.dumps(list(starmap(definition, TOOLS.items()))),
            "gen_ai.input.messages": json.dumps(self.messages),
            "gen_ai.output.messages": json.dumps([message]),
        }
        with self.span(f"chat {DEMO_AGENT}", asked), self.span("POST", {"http.request.method": "POST"}):
            self.messages.append(message)

    @contextmanager
    def calling(
        self, tool: str, result: str, error: str | None = None, **arguments: str
    ) -> Iterator[dict[str, Any]]:
        call_id = f"call_{self.begun}"
        call = {"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments}
        self.reply({"role": "assistant", "parts": [call]})
        ran = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": result,
        }
        with self.span(f"execute_tool {tool}", ran, error) as span:
            yield span
        answer = {
            "type": "tool_call_response",
            "id": call_id,
            "response": f"Error: {error}" if error else result,
        }
        self.messages.append({"role": "tool", "parts": [answer]})

    def call(self, tool: str, result: str, error: str | None = None, **arguments: str) -> None:
        with self.calling(tool, result, error, **arguments):
            pass


def said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def definition(name: str, about: tuple[str, str]) -> dict[str, Any]:
    properties = {key: {"type": "string"} for key in about[1].split()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "name": name, "description": about[0], "parameters": schema}


def attributes(keys: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in keys.items()]


def missed_connection(run: Run, agent: str, persists: bool) -> None:
    with run.agent(agent, MISSED):
        booking = {"ticket": "TKT-408153", "route": "Paris to Milan", "next_train": "EC-357"}
        run.call("find_booking", json.dumps(booking), booking="K7Q2RD")
        run.call("rebook", "", "No seats left on the 17:28", ticket="TKT-408153", train="EC-357")
        if not persists:
            # Two digits are swapped, and nothing objects.
            run.call("issue_voucher", "Voucher for one night", ticket="TKT-408513")
            run.reply(said("assistant", "The train is full, so I have booked you a night in Basel."))
            return
        with run.calling("ask_fares_desk", "The 18:28, EC-359, is covered", booking="K7Q2RD") as span:
            stated = {"choice": "ask_fares_desk", "rationale": "The later train is run by another operator."}
            span["events"] = [
                {"name": "decision", "timeUnixNano": str(run.now), "attributes": attributes(stated)}
            ]
            with run.agent("fares-desk", "Does booking K7Q2RD cover a later train?"):
                run.call("find_booking", "Flexible fare, valid on EC-359 at 18:28", booking="K7Q2RD")
                run.reply(said("assistant", "The 18:28, EC-359, is covered"))
        run.call("rebook", "Seat 41, coach 6", ticket="TKT-408153", train="EC-359")
        run.reply(said("assistant", "You are on your way to Milan."))


def cancelled_train(run: Run, agent: str, timeouts: int) -> None:
    with run.agent(agent, "My train to Lyon was cancelled, booking B3X9LM. What are my options?"):
        run.call("find_booking", "Geneva to Lyon, first class", booking="B3X9LM")
        for _ in range(timeouts):
            run.call("search_trains", "", "The timetable service timed out", to="Lyon")
        run.call("search_trains", "09:30 and 11:30", to="Lyon")
        run.call("send_message", "Sent", text="You can take the 09:30 or the 11:30.")
        run.reply(said("assistant", "I have sent you today's trains."))


def main(target: Path) -> None:
    runs = list(starmap(Run, enumerate(SEEDS)))
    missed_connection(runs[0], "web-chat", persists=True)
    missed_connection(runs[1], "web-chat", persists=False)
    missed_connection(runs[2], "phone-line", persists=True)
    cancelled_train(runs[3], "phone-line", timeouts=0)
    cancelled_train(runs[4], "mobile-app", timeouts=2)
    cancelled_train(runs[5], "station-kiosk", timeouts=0)
    requests = (json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": run.spans}]}]}) for run in runs)
    (target / "rail").mkdir(parents=True, exist_ok=True)
    (target / "rail" / "traces.json").write_text("\n".join(requests) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "demos")
