"""A span: a step, and what is needed only until its trace is assembled."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from explorer.traces.messages import ToolCall
from explorer.traces.steps import Step


class SpanEvent(NamedTuple):
    name: str | None
    time: int | None
    attributes: Mapping[str, Any]


class Span(Struct, gc=False):
    """A reader fills in what its own layout says. The vocabularies add what the attributes say."""

    trace: str
    step: Step
    attributes: Mapping[str, Any] = {}
    events: Sequence[SpanEvent] = ()
    input: Any = None
    output: Any = None
    call_id: str | None = None
    calls: Sequence[ToolCall] = ()
    """The tool calls that a model asked for."""
    handoffs: tuple[str, ...] | None = None
    """The agents that an agent may hand over to."""
    unnamed: bool = False
    """Typed as an agent, without an agent's name. It may be only a wrapper."""
    graph_node: str | None = None
    """The LangGraph node that it ran in."""
    settings: Mapping[str, Any] = {}
    tools: Any = None
    usage: Mapping[str, Any] = {}
    """These three are of a model call, where the layout has a place of its own for them."""
    switch: str | None = None
    """How its tool is made to record prompts."""
    dropped: bool = False
    """It says that some of its attributes were dropped."""


class SpanLog(NamedTuple):
    """A log record with a message of the span that it names, which may be in another file."""

    trace: str
    span: str
    event: SpanEvent
    raw: str
    file: str
    line: int
