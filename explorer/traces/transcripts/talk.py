"""What a format hands to the walk: one agent's messages, each with what the file says around it."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from explorer.traces.messages import Act, ToolCall
from explorer.traces.steps import Notes
from explorer.traces.trace_file import TraceFile


class Utterance(Struct, gc=False):
    line: int
    message: dict[str, Any]
    """In any shape that `messages` knows."""
    raw: str | None = None
    """The text that it was read from. None where that is the message itself."""
    time: int | None = None
    reply: str | None = None
    """Shared by the parts of one reply, where a file writes them apart."""
    model: str | None = None
    agent: str | None = None
    failed: bool | None = None
    """What the file says of the results in it. None leaves it to their text."""
    outcome: str | None = None
    """Of those results, where there is more to say than that they completed or failed."""
    injected: bool = False
    """It has the user's role, and is not the person's words."""
    copied: bool = False
    """It is context from another run, whose calls are counted there."""
    hands_to: str | None = None
    error: str | None = None
    """Of a model call that gave no reply."""
    source: TraceFile | None = None
    """Where the talk goes on in another file than it began in."""
    is_aside: bool = False
    """It is context that takes no number, so that the ids of the messages around it do not depend on it."""
    undoes: int = 0
    """So many entries just before it were rolled back or rewound. It follows the one before those."""
    mode: str | None = None
    """The permission mode, from here on."""
    notes: Notes | None = None
    acts: list[Act] | None = None
    """The calls inside a script, or their results, in place of the message's own."""


@dataclass(eq=False)
class Talk:
    source: TraceFile
    entries: list[Utterance] = field(default_factory=list)
    agent: str | None = None
    preamble: dict[str, Any] = field(default_factory=dict)
    """Its system prompt, tools and settings, under the names of OpenAI's API, and what is `MISSING`."""
    children: dict[str | None, list["Talk"]] = field(default_factory=dict)
    """The sub-agents that each call started, by its id. Those under None were started by no call."""
    is_delegated: bool = True
    """As a sub-agent. One that the program or the person started is no decision of the agent's."""


def said(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": content}


def compaction(summary: Any = None) -> dict[str, Any]:
    """From here on, the model had less than all that came before."""
    return {"type": "compaction", "summary": summary}


def asking(content: Any, *calls: ToolCall) -> dict[str, Any]:
    listed = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls]
    return {"role": "assistant", "content": content, "tool_calls": listed}


def answering(call_id: str | None, content: Any) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": content}
