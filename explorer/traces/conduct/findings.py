"""A finding about an agent's conduct, with the recorded words that it rests on."""

from explorer.masking.masker import hidden
from explorer.model import Finding, Severity
from explorer.statements import Statement
from explorer.traces.graph import TraceGraph
from explorer.traces.steps import Step

_QUOTED = 400


def quoted(words: str) -> str:
    """Credentials are hidden before it is cut, since half of one would not be recognised."""
    quote = hidden(words).strip()
    return quote if len(quote) <= _QUOTED else f"{quote[:_QUOTED]}…"


def finding_at(
    graph: TraceGraph, step: Step, kind: str, message: Statement, severity: Severity, quote: str
) -> Finding:
    """It has a decision only if the step is a call."""
    node = graph.call_id(step.id)
    return Finding(
        kind,
        node or graph.id,
        message,
        step.file,
        step.line,
        graph.id,
        node,
        decision=node,
        severity=severity,
        quote=quote,
        step=step.id,
    )
