"""Model calls, and the conversations that hold each of their messages once."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from explorer.inputs.values import parsed
from explorer.statements import Statement
from explorer.traces.steps import is_aside
from .usage import Used

Api = Literal["chat", "responses", "messages"]
"""OpenAI's two and Anthropic's. A call on any other counts as one on Chat Completions."""
MessageKind = Literal[
    "system",
    "definition",
    "user",
    "result",
    "assistant",
    "call",
    "reasoning",
    "summary",
    "attachment",
    "unknown",
]
"""By what a part is, whatever role it was filed under. A `summary` stands for turns that were compacted."""

_ROLES = {"system": "system", "user": "user", "assistant": "assistant", "result": "tool"}


class Message(Struct, gc=False):
    """One part of a message."""

    kind: MessageKind
    text: str
    """As it was recorded. For a call, its arguments."""
    call_id: str | None = None
    name: str | None = None
    """Of the tool."""
    failed: bool = False
    """The message itself says that the call failed."""
    joined: bool = False
    """It belongs to the same message as the part before it."""
    step: str | None = None
    """The tool step of a call or a result, and the model step of any other reply."""
    answers: "Message | None" = None
    """The call of a result."""
    sealed: Any = None
    """What its server wants back untouched: a signed or encrypted thought, or a call's `extra_content`."""


class ToolDefinition(Struct, frozen=True):
    name: str
    description: str | None = None
    parameters: Any = None
    strict: bool | None = None
    kind: Literal["function", "custom", "built_in"] = "function"
    """A custom tool takes free text. A built-in one is defined by the model's host, who may also run it."""
    format: Any = None
    """The grammar of a custom tool, as Chat Completions has it."""
    read_only: bool | None = None
    """By its annotations, as MCP has them."""


class ModelCall(Struct, kw_only=True):
    step: str
    conversation: "Conversation"
    sent: Iterable[int]
    """The places in the conversation of its prompt, in that order."""
    continues: "ModelCall | None" = None
    """The call whose context the server put before that."""
    shown: int
    """How many messages of the conversation its agent had been shown by then, in this call or before."""
    undone: tuple[range, ...] = ()
    """The places among those of turns that were rolled back or rewound. They are no sources."""
    gap: Statement | None
    """Why its context is not whole, if it is not."""
    reply: Sequence[int]
    tools: tuple[ToolDefinition, ...] | None
    settings: Mapping[str, Any]
    """As requested, under the names of OpenAI's API."""
    model: str | None
    """The name in the reply, or else in the request."""
    api: Api = "chat"
    unfinished: str | None = None
    """The reason that its reply gives for not being whole."""
    back_end: str | None = None
    """The reply's `system_fingerprint`."""
    used: Used | None = None

    @property
    def input_tokens(self) -> int | None:
        return self.used.usage.prompt if self.used and self.used.has_input else None

    @property
    def output_tokens(self) -> int | None:
        return self.used.usage.output if self.used and self.used.has_output else None

    @property
    def context(self) -> list[Message]:
        """All that the model was given, apart from the tools."""
        chain = [self]
        while earlier := chain[-1].continues:
            chain.append(earlier)
        messages = (self.conversation.messages[place] for call in reversed(chain) for place in call.sent)
        return [message for message in messages if message.kind != "definition"]


@dataclass(eq=False)
class Conversation:
    """What one agent was shown and said, in the order in which it first was."""

    agent: str | None
    scope: str | None = None
    """The step of the agent's run."""
    messages: list[Message] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)
    """Of the call of each tool step."""

    @cached_property
    def was_recorded(self) -> bool:
        return any(message.kind in ("system", "user") for message in self.messages)

    @property
    def opening(self) -> str:
        """What the agent was first asked."""
        return next((message.text for message in self.messages if message.kind == "user"), "")

    def as_facts(self) -> list[dict[str, Any]]:
        """Its messages as a rule sees them. A reply that has only calls has no text."""
        listed: list[dict[str, Any]] = []
        for message in self.messages:
            if message.kind in _ROLES:
                listed.append({"role": _ROLES[message.kind], "text": message.text, "calls": []})
            elif message.kind == "call":
                if not listed or listed[-1]["role"] != "assistant":
                    listed.append({"role": "assistant", "text": "", "calls": []})
                listed[-1]["calls"].append({"name": message.name, "arguments": parsed(message.text)})
        return listed


@dataclass(frozen=True)
class ModelCalls:
    """The model calls of one trace."""

    calls: Mapping[str, ModelCall]
    """By step."""
    conversations: Sequence[Conversation]
    advice: Statement | None = None
    """How the library that wrote the trace is made to record whole contexts."""

    @property
    def has_context(self) -> bool:
        return any(conversation.was_recorded for conversation in self.conversations)


def said_by_step(
    calls: ModelCalls, steps: Collection[str | None], *, also_under_the_last: bool = False
) -> dict[str | None, list[str]]:
    """Each message of a user or the model, under the next of these steps, or else under the last."""
    said: dict[str | None, list[str]] = {}
    for conversation in calls.conversations:
        waiting, latest = list[str](), None
        for message in conversation.messages:
            if message.kind in ("user", "assistant", "summary") and not is_aside(message.step):
                waiting.append(message.text)
            elif message.kind == "call" and message.step and message.step in steps:
                if also_under_the_last and latest:
                    said[latest].extend(waiting)
                said.setdefault(latest := message.step, []).extend(waiting)
                waiting = []
        said.setdefault(latest or next(iter(steps), None), []).extend(waiting)
    return said
