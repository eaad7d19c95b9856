"""A span: a step, and what is needed only until its trace is assembled."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from explorer.inputs.values import text
from explorer.statements import Statement
from explorer.traces.messages import ToolCall, requested_calls
from explorer.traces.steps import Step, squeezed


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
    """Typed as an agent, without an agent's name. It may be only a wrapper. Or a hand-off to no name."""
    graph_node: str | None = None
    """The LangGraph node that it ran in."""
    settings: Mapping[str, Any] = {}
    tools: Any = None
    usage: Mapping[str, Any] = {}
    """These three are of a model call, where the layout has a place of its own for them."""
    switch: Statement | None = None
    """How its tool is made to record prompts."""
    dropped: bool = False
    """It says that some of its attributes were dropped."""
    library: str | None = None
    """Whose vocabulary it speaks."""
    states_failure: bool = False
    """Its format flags a tool that failed, so the text of a result is not searched for an error."""
    is_mcp: bool = False
    goes_on: bool = False
    """It is a further event of the call around it, or else of the latest with its `call_id`."""
    strange: Sequence[str] = ()
    """Its own type, or those of parts of its reply, that look like calls and are not understood."""

    @property
    def squeezed_input(self) -> str:
        return squeezed(text(self.input))


def note_calls(span: Span, reply: object) -> None:
    strange: list[str] = []
    span.calls = requested_calls(reply, strange)
    span.strange = strange or span.strange


class SpanLog(NamedTuple):
    """A log record with a message of the span that it names, which may be in another file."""

    trace: str
    span: str
    event: SpanEvent
    raw: str
    file: str
    line: int
