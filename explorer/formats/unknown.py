"""Says what was seen in a file that no format claims, and what to do about it."""

from typing import Any

from explorer.inputs import BadItem, InputFile
from explorer.model import Problem
from explorer.phrases import clip
from explorer.records.readers.tables import describe_table
from explorer.statements import Statement, stated
from explorer.traces.readers import chat

_NEAR_MISSES = {
    "seen_otlp_metrics": {"resourceMetrics"},
    "seen_otlp_logs": {"resourceLogs"},
    "seen_claude_history": {"display", "project", "timestamp"},
    "seen_codex_history": {"session_id", "ts", "text"},
    "seen_codex_output": {"thread_id", "type"},
    "seen_chatgpt_export": {"mapping", "current_node"},
    "seen_claude_export": {"uuid", "chat_messages"},
    "seen_predictions": {"instance_id", "model_patch"},
    "seen_tau2_tasks": {"id", "user_scenario"},
    "seen_inspect_summary": {"id", "epoch"},
    "seen_bare_reply": {"choices", "usage"},
    "seen_zipkin": {"traceId", "localEndpoint"},
    "seen_server_log": {"level", "msg", "time"},
}
"""Files that sit next to one that opens: what to say of each, and its keys."""


def describe(file: InputFile) -> Problem:
    """A stray file in a folder is harmless, unless it is broken JSON."""
    seen = _seen_in(file)
    if isinstance(seen, BadItem):
        return Problem(file.name, seen.line, seen.message)
    return Problem(file.name, None, stated("input_not_read", seen=seen), harmless="/" in file.name)


def _seen_in(file: InputFile) -> Statement | BadItem:
    if file.objects:
        return _seen_in_json(file.objects)
    if table := describe_table(file):
        return table
    if file.foreign:
        return stated(file.foreign)
    text = file.text.strip()
    if not text.strip("[] \n"):
        return stated("seen_empty")
    if "\0" in text[:4096] or (b"\0" in file.data[:4] and "\ufffd" in text[:8]):
        return stated("seen_other_database" if file.binary else "seen_binary")
    if text[0] in "{[" and isinstance(first := next(file.items(), None), BadItem):
        return first
    return stated("seen_other_text", text=clip(text, 40))


def _seen_in_json(objects: list[dict[str, Any]]) -> Statement:
    for code, keys in _NEAR_MISSES.items():
        if any(value.keys() >= keys for value in objects[:3]):
            return stated(code)
    if no_chat := chat.objection(objects):
        return no_chat
    names = [clip(key, 30) for key in objects[0]]
    return stated("seen_unknown_json", keys=names) if names else stated("seen_empty")
