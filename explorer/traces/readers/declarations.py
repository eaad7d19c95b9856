"""Decision events, in which an agent states a choice itself."""

from collections.abc import Mapping
from typing import Any

from explorer.inputs.values import number, parsed, text, words
from explorer.traces.readers.source import TraceFile
from explorer.traces.steps import Declaration


def declaration(
    source: TraceFile,
    line: int | None,
    data: Mapping[str, Any],
    step: str | None,
    time: int | None,
    raw: str | None,
) -> list[Declaration]:
    """The decision in an event's data, or nothing if it names no choice."""
    choice = text(data.get("choice"))
    if not choice:
        source.problem(line, "Skipped a decision event: it needs a `choice`. Correct or remove it.")
        return []
    confidence = number(data.get("confidence"))
    stated = Declaration(
        step=step,
        choice=choice,
        alternatives=words(parsed(data.get("alternatives"))),
        rationale=text(data.get("rationale")),
        confidence=text(data.get("confidence")) if confidence is None else confidence,
        outcome=text(data.get("outcome")),
        time=time,
        file=source.name,
        line=line,
        raw=raw,
    )
    return [stated]
