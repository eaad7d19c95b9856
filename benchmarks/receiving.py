"""How many spans a server takes in a second, on one core, with each batch on disk before the next is sent."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from benchmarks.measuring import Row
from tests.builders.conversations import genai_attributes, refund_run, turns
from tests.builders.exporting import agent_run, call
from tests.server.process import serving

_BATCH = 512
"""The SDK's own."""


def _batch() -> tuple[int, bytes]:
    provider, kept = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    tracer = provider.get_tracer("shop")
    while len(kept.get_finished_spans()) < _BATCH:
        with agent_run(tracer):
            for prompt, reply, _ in turns(refund_run()):
                tracer.start_span("chat", attributes=genai_attributes(prompt, reply)).end()
                call(tracer, "ls")
    return len(spans := kept.get_finished_spans()), encode_spans(spans).SerializeToString()


def rows(quick: bool) -> Iterator[Row]:
    batches = [_batch() for _ in range(2 if quick else 100)]
    with TemporaryDirectory() as home, serving(Path(home), "--receive", "in") as server:
        if hasattr(os, "sched_setaffinity"):
            for thread in Path(f"/proc/{server.process.pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), {min(os.sched_getaffinity(0))})
        with httpx.Client(trust_env=False, headers={"Content-Type": "application/x-protobuf"}) as client:
            start = time.perf_counter()
            for _, body in batches:
                client.post(f"{server.url}/v1/traces", content=body).raise_for_status()
            rate = sum(spans for spans, _ in batches) / (time.perf_counter() - start)
    size = len(batches[0][1]) / batches[0][0]
    yield (
        f"Receive spans of {size:.0f} bytes, on one core",
        "",
        f"{rate:,.0f} a second",
        "≥ 2,000",
        rate >= 2000,
    )
