"""An agent that sends its spans with OpenTelemetry's own SDK."""

import json
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor


def tracer_for(url, **options):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces", **options)))
    return provider.get_tracer("shop")


@contextmanager
def agent_run(tracer, agent="tidier"):
    keys = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
    with tracer.start_as_current_span(f"invoke_agent {agent}", attributes=keys) as span:
        yield f"{span.context.trace_id:032x}"


def _of_a_call(command):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "bash",
        "gen_ai.tool.call.arguments": json.dumps({"command": command}),
    }


def call(tracer, command):
    tracer.start_span("execute_tool bash", attributes=_of_a_call(command)).end()


def request_of(number):
    """A run of one call, in OTLP/JSON."""
    keys = [{"key": key, "value": {"stringValue": value}} for key, value in _of_a_call("ls").items()]
    span = {
        "traceId": f"{number:032x}",
        "spanId": f"{1:016x}",
        "name": "execute_tool bash",
        "attributes": keys,
    }
    return {
        "resourceSpans": [{"scopeSpans": [{"spans": [span | {"startTimeUnixNano": "1772442000000000000"}]}]}]
    }
