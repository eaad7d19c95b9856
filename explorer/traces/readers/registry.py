"""Every trace format, in the order in which they are asked. The first to claim a file reads it."""

from . import (
    adk,
    agentflow,
    atif,
    chat,
    claude_code,
    codex,
    completions,
    execution_graph,
    inspect_logs,
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    openai_agents,
    openhands,
    otlp,
    sdk_spans,
    swe_agent,
    tau2,
)

SESSIONS = (claude_code.FORMAT, codex.FORMAT)
"""These come by the thousand, so they are asked before the formats of other kinds."""
TRACES = (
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
)
