"""OTLP as protobuf, turned into JSON: one request, or each after its length."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from explorer.model import Problem
from explorer.statements import stated

_REQUEST = re.compile(rb"([\0-\x08].{3})?\n[\x80-\xff]{0,4}[\0-\x7f][\n\x12]", re.DOTALL)
"""Field 1 with its length, and inside it field 1 or 2."""


def frames_of(name: str, data: bytes, problems: list[Problem]) -> list[bytes]:
    frames: list[bytes] = []
    at = 0
    while at < len(data):
        end = at + 4 + int.from_bytes(data[at : at + 4], "big")
        if end > len(data) or end == at + 4:
            problems.append(Problem(name, None, stated("protobuf_cut_off", number=len(frames))))
            break
        frames.append(data[at + 4 : end])
        at = end
    return frames


def may_be_otlp(head: bytes) -> bool:
    return bool(_REQUEST.match(head))


def otlp_as_json(name: str, data: bytes, problems: list[Problem]) -> bytes | None:
    """A line for each request. None for any other file."""
    if not (start := _REQUEST.match(data)):
        return None
    trouble: list[Problem] = []
    requests = list(map(_request, frames_of(name, data, trouble) if start[1] else [data]))
    if not any(requests):
        return None
    problems += trouble
    if lost := requests.count(None):
        problems.append(Problem(name, None, stated("protobuf_requests_skipped", number=lost)))
    return b"".join(msgspec.json.encode(request) + b"\n" for request in requests if request)


def _request(data: bytes) -> dict[str, Any] | None:
    """A message does not name its signal. A span has ids of fixed lengths where a log has none."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    with suppress(DecodeError):
        traces = TracesData.FromString(data)
        if any(
            len(span.trace_id) == 16
            for each in traces.resource_spans
            for scope in each.scope_spans
            for span in scope.spans
        ):
            return dict(MessageToDict(traces))
    with suppress(DecodeError):
        logs = LogsData.FromString(data)
        if any(
            r.time_unix_nano or r.observed_time_unix_nano
            for each in logs.resource_logs
            for scope in each.scope_logs
            for r in scope.log_records
        ):
            return dict(MessageToDict(logs))
    return None
