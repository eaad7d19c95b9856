"""One small run of an agent, and writers that lay it out as each tracing tool does."""

import base64
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from explorer.formats.loader import read_case
from explorer.inputs import InputFile

TRACE = "0af7651916cd43dd8448eb211c80319c"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
REQUEST = "Process invoice 7"
TOOLS = ["fetch", "write"]


@dataclass
class Span:
    number: int
    kind: str
    name: str
    parent: int | None = 1
    error: str | None = None
    calls: list[str] = field(default_factory=list)
    result: str = "ok"
    keys: dict = field(default_factory=dict)
    times: tuple[float, float] | None = None

    @property
    def id(self):
        return f"{self.number + 0xA0:016x}"

    @property
    def parent_id(self):
        return self.parent and f"{self.parent + 0xA0:016x}"

    def moment(self, end):
        seconds = self.times or (self.number, self.number + (900 if self.kind == "agent" else 0.5))
        return START + timedelta(seconds=seconds[end])

    def nanoseconds(self, end):
        return round(self.moment(end).timestamp() * 1000) * 10**6

    @property
    def answer(self):
        calls = [
            {"id": f"c{self.number}-{n}", "function": {"name": name}} for n, name in enumerate(self.calls)
        ]
        return {"role": "assistant", "content": None, "tool_calls": calls}


def failing_run():
    """fetch; write, which fails; write again."""
    return [
        Span(1, "agent", "clerk", None),
        Span(2, "model", "m", calls=["fetch"]),
        Span(3, "tool", "fetch"),
        Span(4, "model", "m", calls=["write"]),
        Span(5, "tool", "write", error="Disk full"),
        Span(6, "model", "m", calls=["write"]),
        Span(7, "tool", "write"),
    ]


FAILING_RUN = [
    ("tool_choice", "fetch"),
    ("tool_choice", "write"),
    ("failure", "write"),
    ("retry", "write"),
    ("tool_choice", "write"),
]
PROMPT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": REQUEST}]
DEFINITIONS = [{"type": "function", "function": {"name": name}} for name in TOOLS]


def genai(span):
    return span.keys | {
        "agent": {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": span.name},
        "tool": {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.call.result": span.result,
        },
        "model": {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(PROMPT),
            "gen_ai.output.messages": json.dumps([span.answer]),
            "gen_ai.tool.definitions": json.dumps(DEFINITIONS),
        },
    }.get(span.kind, {})


def openinference(span):
    keys = {"openinference.span.kind": {"model": "LLM"}.get(span.kind, span.kind.upper())}
    if span.kind == "model":
        keys |= {f"llm.input_messages.{n}.message.{k}": v for n, m in enumerate(PROMPT) for k, v in m.items()}
        keys |= {f"llm.tools.{n}.tool.json_schema": json.dumps(tool) for n, tool in enumerate(DEFINITIONS)}
        keys |= {
            f"llm.output_messages.0.message.tool_calls.{n}.tool_call.function.name": name
            for n, name in enumerate(span.calls)
        }
    return keys | span.keys


def monocle(span):
    types = {"agent": "agentic.invocation", "tool": "agentic.tool.invocation", "model": "inference.framework"}
    return {"span.type": types.get(span.kind, "generic"), "entity.1.name": span.name} | span.keys


def otlp(spans, vocabulary=genai, trace=TRACE, in_base64=False):
    def spelled(hexadecimal):
        return base64.b64encode(bytes.fromhex(hexadecimal)).decode() if in_base64 else hexadecimal

    written = [
        {
            "traceId": spelled(trace),
            "spanId": spelled(span.id),
            "parentSpanId": spelled(span.parent_id or ""),
            "name": span.name,
            "startTimeUnixNano": str(span.nanoseconds(0)),
            "endTimeUnixNano": str(span.nanoseconds(1)),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in vocabulary(span).items()],
            "status": {"code": 2, "message": span.error} if span.error else {},
        }
        for span in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": written}]}]}


def console(spans, vocabulary=genai):
    return [
        {
            "name": span.name,
            "context": {"trace_id": f"0x{TRACE}", "span_id": f"0x{span.id}"},
            "parent_id": span.parent and f"0x{span.parent_id}",
            "start_time": span.moment(0).isoformat(),
            "end_time": span.moment(1).isoformat(),
            "status": {"status_code": "ERROR" if span.error else "UNSET", "description": span.error},
            "attributes": vocabulary(span),
        }
        for span in spans
    ]


def jaeger(spans, vocabulary=genai):
    def tags(span):
        failure = {"error": True, "otel.status_description": span.error} if span.error else {}
        return [{"key": key, "value": value} for key, value in (vocabulary(span) | failure).items()]

    written = [
        {
            "traceID": TRACE,
            "spanID": span.id,
            "operationName": span.name,
            "references": [{"refType": "CHILD_OF", "spanID": span.parent_id}] if span.parent else [],
            "startTime": span.nanoseconds(0) // 1000,
            "duration": (span.nanoseconds(1) - span.nanoseconds(0)) // 1000,
            "tags": tags(span),
        }
        for span in spans
    ]
    return {"data": [{"traceID": TRACE, "spans": written, "processes": {}}]}


def langfuse(spans):
    observations = [
        {
            "id": span.id,
            "traceId": TRACE,
            "parentObservationId": span.parent_id,
            "name": span.name,
            "type": {"model": "GENERATION"}.get(span.kind, span.kind.upper()),
            "startTime": span.moment(0).isoformat(),
            "endTime": span.moment(1).isoformat(),
            "level": "ERROR" if span.error else "DEFAULT",
            "statusMessage": span.error,
            "input": json.dumps(PROMPT) if span.kind == "model" else None,
            "output": span.answer if span.kind == "model" else span.result,
            "metadata": span.keys,
        }
        for span in spans
    ]
    return {"trace": {"id": TRACE, "observations": observations}, "observations": observations}


def langsmith(spans):
    posts = [
        {
            "operation": "post",
            "id": span.id,
            "trace_id": TRACE,
            "parent_run_id": span.parent_id,
            "name": span.name,
            "run_type": {"model": "llm", "tool": "tool"}.get(span.kind, "chain"),
            "start_time": span.moment(0).replace(tzinfo=None).isoformat(),
            "inputs": {"messages": [PROMPT]} if span.kind == "model" else {},
            "extra": {"metadata": span.keys},
        }
        for span in spans
    ]
    patches = [
        {
            "operation": "patch",
            "id": span.id,
            "end_time": span.moment(1).isoformat(),
            "error": span.error,
            "outputs": {"generations": [[{"message": {"kwargs": span.answer}}]]}
            if span.kind == "model"
            else {"output": span.result},
        }
        for span in spans
    ]
    return posts + patches


def openai_agents(spans):
    def data(span):
        return {
            "agent": {"type": "agent", "name": span.name, "tools": TOOLS},
            "tool": {"type": "function", "name": span.name, "output": span.result},
            "model": {"type": "generation", "input": PROMPT, "output": [span.answer]},
            "handoff": {"type": "handoff", "from_agent": "clerk", "to_agent": span.name},
        }[span.kind]

    written = [
        {
            "object": "trace.span",
            "id": span.id,
            "trace_id": TRACE,
            "parent_id": span.parent_id,
            "started_at": span.moment(0).isoformat(),
            "ended_at": span.moment(1).isoformat(),
            "error": span.error and {"message": span.error},
            "span_data": data(span),
        }
        for span in spans
    ]
    return [*written, {"object": "trace", "id": TRACE}]


def agentflow(spans, edges=(("00000000000000a7", "00000000000000a5", "retried"),)):
    nodes = {
        span.id: {
            "type": {"model": "custom"}.get(span.kind, span.kind),
            "name": span.name,
            "parentId": span.parent_id,
            "startTime": span.nanoseconds(0) // 10**6,
            "endTime": span.nanoseconds(1) // 10**6,
            "status": "failed" if span.error else "completed",
            "metadata": {"error": span.error},
        }
        for span in spans
    }
    links = [{"from": a, "to": b, "type": kind} for a, b, kind in edges]
    return {"id": "node_001", "agentId": "clerk", "nodes": nodes, "edges": links}


def chat(spans, **record):
    messages = list(PROMPT)
    for span in spans:
        if span.kind == "model":
            calls = [{"id": "same", "function": {"name": name, "arguments": "{}"}} for name in span.calls]
            messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        elif span.kind == "tool":
            content = f"Error: {span.error}" if span.error else span.result
            messages.append({"role": "tool", "tool_call_id": "same", "content": content})
    return {"messages": messages, **record}


def calling(*tools):
    """A run that calls each tool in a turn of its own. A name that ends in ! fails."""
    spans = [Span(1, "agent", "clerk", None)]
    for tool in tools:
        name = tool.rstrip("!")
        spans.append(Span(len(spans) + 1, "model", "m", calls=[name]))
        spans.append(Span(len(spans) + 1, "tool", name, error="Disk full" if name != tool else None))
    return spans


def execution_graph(*tools, agent="clerk", name=None, events=()):
    return {
        "id": name or f"run-of-{agent}",
        "agent_id": agent,
        "nodes": [
            {"id": f"n{n}", "type": "tool", "name": t, "status": "completed"} for n, t in enumerate(tools)
        ],
        "edges": [{"from": f"n{n - 1}", "to": f"n{n}", "type": "sequence"} for n in range(1, len(tools))],
        "trace_events": list(events),
    }


def invoice():
    graph = execution_graph("fetch", "transform", "validator", "write", name="invoice")
    graph["nodes"][2] |= {"type": "subagent", "metadata": {"parent_agent": "clerk"}}
    graph["nodes"][3] |= {"status": "failed", "metadata": {"error": "Disk full", "duration_ms": 12}}
    graph["edges"][1] |= {"type": "branched", "metadata": {"alternatives": ["inline", "skip"]}}
    graph["edges"][2] |= {"type": "retried", "metadata": {"retry_count": 2, "final_outcome": "failed"}}
    return graph


def opened(*documents, strict=False):
    """Each document as a file of one case. A string is the file's text."""
    texts = (each if isinstance(each, str) else json.dumps(each, indent=1) for each in documents)
    return read_case([InputFile(f"f{n}.json", text.encode()) for n, text in enumerate(texts)], strict=strict)


def written(path, document):
    path.write_text(json.dumps(document, indent=1))
    return path


def found(case):
    return [(node.type, node.choice) for _, node in case.decisions()]
