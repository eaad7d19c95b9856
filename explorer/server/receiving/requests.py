"""The body of an OTLP request, as one line of OTLP/JSON."""

import base64
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from explorer.limits import LIMITS, MB

PROTOBUF, JSON = "application/x-protobuf", "application/json"


class RefusalError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Signal(NamedTuple):
    message: type[Message]
    keys: tuple[str, str, str]
    """From the request down to a span or a log record."""


SIGNALS = {
    "v1/traces": Signal(TracesData, ("resourceSpans", "scopeSpans", "spans")),
    "v1/logs": Signal(LogsData, ("resourceLogs", "scopeLogs", "logRecords")),
}


def too_large() -> RefusalError:
    return RefusalError(
        413, f"A request may have {LIMITS.received_bytes / MB:g} MB, unpacked. Send smaller batches."
    )


def as_line(body: bytes, signal: Signal, content_type: str, *, is_packed: bool) -> bytes | None:
    """None for a request with nothing in it."""
    try:
        body = _unpacked(body) if is_packed else body
        if content_type == PROTOBUF:
            request = MessageToDict(signal.message.FromString(body), use_integers_for_enums=True)
        else:
            request = msgspec.json.decode(body, type=dict)
        records = list(_within(request, signal.keys))
    except (zlib.error, DecodeError, ValueError, RecursionError) as error:
        raise RefusalError(400, f"The body is not an OTLP request in {content_type} ({error}).") from None
    if content_type == PROTOBUF:
        for holder in (*records, *(link for record in records for link in record.get("links", ()))):
            _write_ids_in_hex(holder)
    if signal.message is TracesData and not all(
        each.get("traceId") and each.get("spanId") for each in records
    ):
        raise RefusalError(400, "A span lacks its traceId or its spanId.")
    return msgspec.json.encode({signal.keys[0]: request[signal.keys[0]]}) if records else None


def _unpacked(body: bytes) -> bytes:
    """A gzip stream may have several members."""
    whole = b""
    while body:
        stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
        whole += stream.decompress(body, LIMITS.received_bytes + 1 - len(whole))
        if len(whole) > LIMITS.received_bytes:
            raise too_large()
        if not stream.eof:
            raise ValueError("its gzip stream is cut off")
        body = stream.unused_data
    return whole


def _within(holder: dict[str, Any], keys: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    inner = msgspec.convert(holder.get(keys[0]) or [], list[dict[str, Any]])
    if len(keys) == 1:
        yield from holder.get(keys[0]) or ()
    else:
        yield from (record for each in inner for record in _within(each, keys[1:]))


def _write_ids_in_hex(holder: dict[str, Any]) -> None:
    """Here OTLP's JSON differs from protobuf's own."""
    for key in ("traceId", "spanId", "parentSpanId"):
        if key in holder:
            holder[key] = base64.b64decode(holder[key]).hex()
