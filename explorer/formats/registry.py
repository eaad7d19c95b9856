"""Every format, in the order in which they are asked. The first to claim a file reads it."""

from explorer.event_logs.readers import log_files
from explorer.inputs import Format
from explorer.records.readers import agenthood, opa, record_log, semantica, snapshots, tables
from explorer.traces.readers import (
    agentflow,
    execution_graph,
    inspect_logs,
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    openai_agents,
    otlp,
    sdk_spans,
)
from explorer.traces.transcripts import (
    adk,
    atif,
    chat,
    claude_code,
    codex,
    completions,
    openhands,
    swe_agent,
    tau2,
)
from . import exported_case

FORMATS = (
    tables.FORMAT,
    claude_code.FORMAT,
    codex.FORMAT,
    exported_case.FORMAT,
    log_files.FORMAT,
    semantica.FORMAT,
    agenthood.FORMAT,
    record_log.FORMAT,
    opa.FORMAT,
    inspect_logs.FORMAT,
    mlflow.FORMAT,
    otlp.FORMAT,
    agentflow.FORMAT,
    execution_graph.FORMAT,
    jaeger.FORMAT,
    openai_agents.FORMAT,
    sdk_spans.FORMAT,
    langfuse.FORMAT,
    langsmith.FORMAT,
    atif.FORMAT,
    tau2.FORMAT,
    openhands.FORMAT,
    adk.FORMAT,
    swe_agent.FORMAT,
    swe_agent.MINI_FORMAT,
    completions.FORMAT,
    chat.FORMAT,
    snapshots.FORMAT,
    tables.CSV_FORMAT,
)
_BY_NAME: dict[str | None, Format] = {each.name: each for each in FORMATS}
_UNREAD = Format("", "", lambda files: [], lambda files, reading: None)


def format_named(name: str | None) -> Format:
    """For a file that was not read, or was read by a later release, one that says nothing of it."""
    return _BY_NAME.get(name, _UNREAD)
