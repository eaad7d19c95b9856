"""Says what was seen in a file that no format claims, and what to do about it."""

from explorer.inputs import BadItem, InputFile
from explorer.inputs.signatures import PARQUET, WORKBOOK
from explorer.model import Problem
from explorer.phrases import clip, listing
from explorer.records.readers.own_columns import fault_of, previews_of

_BINARY = "it is a binary file. If it is OTLP as protobuf, it is cut off, or holds only metrics"
_NEAR_MISSES = (
    ("resourceMetrics", "OTLP metrics, which hold no decisions. Export the traces"),
    ("resourceLogs", "OTLP logs without a model's messages. Export the traces"),
    ("display project timestamp", "Claude Code's history of prompts. Open the folder `projects` beside it"),
    ("session_id ts text", "Codex's history of prompts. Open the folder `sessions` beside it"),
    ("thread_id type", "the output of `codex exec --json`. Open that thread's rollout, in ~/.codex/sessions"),
    (
        "sessionId projectHash",
        "a Gemini CLI session. Record it with its OpenTelemetry export, or convert it to ATIF",
    ),
    (
        "mapping current_node",
        "a ChatGPT export. Save a conversation's messages as a list with `role` and `content`",
    ),
    (
        "uuid chat_messages",
        "a Claude.ai export. Save a conversation's messages as a list with `role` and `content`",
    ),
    ("instance_id model_patch", "SWE-bench predictions. Open the agent's trajectories"),
    ("id user_scenario", "tau2's tasks. Open a run's results.json"),
    (
        "id epoch",
        "a summary of an Inspect log's samples, or one in chunks. Open the `.eval`, or run `inspect log "
        "convert`",
    ),
    ("choices usage", "a model's reply without its prompt. Save it under `response`, beside its `messages`"),
    ("traceId localEndpoint", "a Zipkin trace. Export it as OTLP or from Jaeger"),
    ("level msg time", "a server's log with no decisions. For OPA, set `decision_logs.console` to true"),
)
"""Files that sit next to one that opens, by their keys."""


def describe(file: InputFile) -> Problem:
    """A stray file in a folder is harmless, unless it is broken JSON."""
    stray = "/" in file.name
    if previews := not file.objects and previews_of(file):
        from explorer.records.own_tables.proposal import describe_previews

        return Problem(file.name, None, f"Not read: {describe_previews(previews)}", harmless=stray)
    if file.foreign in (WORKBOOK, PARQUET):
        return Problem(file.name, None, f"Not read: {fault_of(file)}", harmless=stray)
    if file.foreign:
        return Problem(file.name, None, f"Not read: it is {file.foreign}.", harmless=stray)
    text = file.text.strip()
    if hint := next(
        (
            hint
            for keys, hint in _NEAR_MISSES
            if any(each.keys() >= set(keys.split()) for each in file.objects[:3])
        ),
        None,
    ):
        seen = f"it seems to be {hint}"
    elif file.objects:
        keys = listing((clip(key, 30) for key in file.objects[0]), 8)
        seen = f"it is JSON in no known format, with the keys: {keys or 'none'}"
    elif not text.strip("[] \n"):
        seen = "it is empty"
    elif "\0" in text[:4096] or (b"\0" in file.data[:4] and "\ufffd" in text[:8]):
        seen = "it is an SQLite database without an event log" if file.binary else _BINARY
    elif text[0] in "{[" and isinstance(first := next(file.items(), None), BadItem):
        return Problem(file.name, first.line, first.message)
    else:
        seen = f"it holds no JSON objects, and starts with {clip(text, 40)!r}"
    return Problem(file.name, None, f"Not read: {seen}.", harmless=stray)
