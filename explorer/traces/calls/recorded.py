"""What the spans of one model call recorded of its request and its reply, and what they lost."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from explorer.inputs.values import as_list, first, mapping, objects, parsed, word
from explorer.statements import Statement, stated
from explorer.traces.call_settings import known_settings, settings_among
from explorer.traces.endings import unfinished_in
from explorer.traces.messages import names_stored_prompt
from explorer.traces.spans.losses import ATTRIBUTE_LIMIT
from explorer.traces.spans.span import Span
from explorer.traces.spans.vocabularies import conventions
from .dialects import STORED, calls_in, messages_of, tools_of
from .model_call import Api, Message, ToolDefinition
from .usage import Used, used_in

_PREFIXES = ("gen_ai.request.", "gen_ai.openai.request.", "ai.settings.")
_MIXED_PREFIXES = ("llm.", "llm.request.", "llm.chat.", "ai.prompt.")
"""Traceloop and Vercel have a few settings here, among other things."""
_BACK_END = (
    "system_fingerprint",
    "openai.response.system_fingerprint",
    "gen_ai.openai.response.system_fingerprint",
    "gen_ai.openai.system_fingerprint",
)
_HOSTS = ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system", "ai.model.provider")
_ANTHROPIC = re.compile(r"anthropic(?:$|/|-chat|\.messages)", re.IGNORECASE)
_USUAL_LENGTH_LIMITS = frozenset(
    [*(2**n for n in range(7, 21)), *(n * 10**e for n in (1, 2, 4, 5, 8) for e in (3, 4))]
)
_SWITCHES = {
    "openinference.span.kind": stated("switch_openinference"),
    "ai.operationId": stated("switch_vercel"),
    "llm.request.type": stated("switch_traceloop"),
    "model_request_parameters": stated("switch_pydantic_ai"),
    "gen_ai.request.model": stated("switch_genai"),
}
"""By an attribute that gives the library away."""
_NOT_RECORDED = stated("gap_no_prompt")


class Recorded(Struct):
    prompt: list[Message]
    reply: list[Message]
    tools: tuple[ToolDefinition, ...] | None
    settings: dict[str, Any]
    used: Used | None
    gap: Statement | None
    advice: Statement | None
    response_id: str | None
    follows: str | None
    """The id of a response or a conversation whose turns the server added to the prompt."""
    api: Api
    back_end: str | None
    unfinished: str | None
    is_from_events: bool
    """Its prompt is OpenTelemetry's events, one for each message."""


def recorded_in(spans: Sequence[Span]) -> Recorded:
    """One call can be several nested spans. The innermost comes first, and the others fill its gaps."""
    call, *outer = map(_recorded, spans)
    for other in outer:
        if other.prompt and (not call.prompt or (call.gap and not other.gap)):
            call.prompt, call.gap, call.advice = other.prompt, other.gap, other.advice
            call.is_from_events = other.is_from_events
        call.reply, call.tools = call.reply or other.reply, call.tools or other.tools
        call.settings, call.back_end = other.settings | call.settings, call.back_end or other.back_end
        call.used = call.used or other.used
        call.unfinished = call.unfinished or other.unfinished
    return call


def _recorded(span: Span) -> Recorded:
    conventions.describe(span)
    keys, given = span.attributes, parsed(conventions.prompt(span))
    request, response = mapping(parsed(span.input)), mapping(parsed(span.output))
    config = mapping(mapping(given).get("config"))
    parameters = mapping(parsed(keys.get("llm.invocation_parameters")))

    prompt, gap = _prompt(span, given)
    instructions = keys.get("gen_ai.system_instructions") or config.get("system_instruction")
    instructions = instructions or first(request, "system", "instructions") or response.get("instructions")
    if instructions and prompt and not any(part.kind == "system" for part in prompt):
        listed = parsed(instructions)
        content = listed if objects(listed) else mapping(listed).get("parts") or instructions
        prompt = messages_of({"role": "system", "content": content}) + prompt

    tools = (
        conventions.tools(span) or parameters.get("tools") or request.get("tools") or response.get("tools")
    )
    lost = gap is not None and gap != _NOT_RECORDED and bool(keys)
    gap = gap or _kept_by_server(keys, parameters | dict(span.settings) | response | request)
    switch = next((advice for key, advice in _SWITCHES.items() if key in keys), span.switch)
    follows = first(parameters | response | request, "previous_response_id", "conversation")
    reply = conventions.reply(span)
    events = [event.attributes for event in span.events if event.name == "gen_ai.choice"]
    return Recorded(
        prompt,
        _reply(reply),
        _with_strictness(tools_of(tools), keys),
        _settings(span, request, config, parameters),
        _used(span, response),
        gap,
        stated("raise_otel_limits") if lost else switch,
        word(response.get("id") or keys.get("gen_ai.response.id")),
        word(mapping(follows).get("id") or follows or keys.get("gen_ai.request.previous_response.id")),
        _api(keys, response, parameters | dict(span.settings)),
        word(first({**response, **mapping(response.get("llm_output")), **keys}, *_BACK_END)),
        unfinished_in([dict(keys), span.output, reply, *map(dict, events[:1])]),
        any(event.name == "gen_ai.assistant.message" for event in span.events),
    )


def _settings(
    span: Span, request: dict[str, Any], config: dict[str, Any], parameters: dict[str, Any]
) -> dict[str, Any]:
    prefixed = known_settings(_under(_MIXED_PREFIXES, span.attributes)) | _under(_PREFIXES, span.attributes)
    # A span's input may be a function's own arguments.
    is_request = "model" in request and not request.keys().isdisjoint(("messages", "input", "contents"))
    settings = settings_among(request if is_request else known_settings(request))
    for source in (config, span.settings, parameters, prefixed):
        # Some libraries record the reply's echo of the settings, among all else that a reply has.
        settings |= settings_among(known_settings(source) if "created_at" in source else source)
    return settings


def _under(prefixes: Sequence[str], keys: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.removeprefix(prefix): value
        for key, value in keys.items()
        for prefix in prefixes
        if key.startswith(prefix)
    }


def _api(keys: Mapping[str, Any], response: dict[str, Any], settings: dict[str, Any]) -> Api:
    reply_id = word(keys.get("gen_ai.response.id")) or ""
    if response.get("object") == "response" or reply_id.startswith("resp_"):
        return "responses"
    if response.get("object") == "chat.completion" or reply_id.startswith("chatcmpl"):
        return "chat"
    host = word(first(keys, *_HOSTS) or settings.get("_type") or settings.get("model")) or ""
    is_message = response.get("type") == "message" and "stop_reason" in response
    return "messages" if is_message or _ANTHROPIC.match(host) else "chat"


def _with_strictness(
    tools: tuple[ToolDefinition, ...] | None, keys: Mapping[str, Any]
) -> tuple[ToolDefinition, ...] | None:
    """Pydantic AI records apart which tools it sent as strict."""
    own = mapping(parsed(keys.get("model_request_parameters")))
    listed = tools_of([*objects(own.get("function_tools")), *objects(own.get("output_tools"))]) or ()
    strict = {tool.name for tool in listed if tool.strict}
    return tuple(replace(t, strict=True) if t.name in strict else t for t in tools or listed) or None


def _prompt(span: Span, given: Any) -> tuple[list[Message], Statement | None]:
    def read(value: Any) -> list[Message]:
        if type(value) is dict and "messages" not in value and "role" not in value:
            value = first(value, "contents", "input", "prompt") or value
        return messages_of(value)

    is_cut = type(given) is str and given.lstrip().startswith(("[", "{"))
    prompt, gap = ([], stated("gap_json_cut")) if is_cut else (read(given), _lost(span))
    # Some libraries record the request twice, and the copy in one piece may outlive a limit.
    copy = parsed(span.input)
    whole = read(copy) if type(copy) in (dict, list) and copy != given else []
    told, in_whole = (sum(part.kind in ("user", "result") for part in each) for each in (prompt, whole))
    is_richer = gap or any(part.sealed for part in whole)
    if in_whole > told or (is_richer and in_whole == told > 0):
        has_system = any(part.kind == "system" for part in whole)
        prompt, gap = [part for part in prompt if part.kind == "system" and not has_system] + whole, None
    return prompt, gap if prompt or gap else _NOT_RECORDED


def _kept_by_server(keys: Mapping[str, Any], request: Mapping[str, Any]) -> Statement | None:
    """Libraries leave these out of the messages that they list."""
    kinds = {word(item.get("type")) for item in objects(request.get("input"))}
    if word(keys.get("gen_ai.conversation.compacted")) in ("true", "True") or "compaction" in kinds:
        return stated("gap_compacted")
    if STORED in kinds or names_stored_prompt(request):
        return stated("gap_stored_prompt")
    return None


def _lost(span: Span) -> Statement | None:
    """Whether one of OpenTelemetry's limits was reached."""
    keys = span.attributes
    if (span.dropped or len(keys) == ATTRIBUTE_LIMIT) and not _ends_are_kept(keys):
        return stated("gap_attributes_lost")
    lengths = Counter(len(value) for value in {v for v in keys.values() if type(v) is str})
    longest = max(lengths, default=0)
    is_a_limit = longest in _USUAL_LENGTH_LIMITS or (longest >= 64 and lengths[longest] > 1)
    at_limit = [v for v in keys.values() if type(v) is str and len(v) == longest] if is_a_limit else []
    if any(type(parsed(value)) is str for value in at_limit):
        return stated("gap_attributes_cut", length=longest)
    return None


def _ends_are_kept(keys: Mapping[str, Any]) -> bool:
    """A limit drops the oldest attributes or the newest, and a reply is set after its prompt."""
    if "gen_ai.input.messages" in keys or "ai.prompt.messages" in keys:
        prompt = first(keys, "gen_ai.input.messages", "ai.prompt.messages")
        return "gen_ai.system_instructions" in keys or '"system"' in str(prompt)
    asked = [
        place for place, key in enumerate(keys) if key.startswith(("llm.input_messages.", "gen_ai.prompt."))
    ]
    later = list(keys)[asked[-1] :] if asked else []
    begins = "llm.input_messages.0.message.role" in keys or "gen_ai.prompt.0.role" in keys
    return begins and any(key.startswith(("llm.output_messages.", "gen_ai.completion.")) for key in later)


def _reply(value: Any) -> list[Message]:
    value = parsed(value)
    for key in ("choices", "candidates", "generations", "output"):
        if type(value) is dict and "role" not in value and type(value.get(key)) is list:
            value = value[key] if key == "output" else value[key][:1]
    wrapped = [mapping(each).get("content") for each in as_list(value)]
    if wrapped and all("parts" in mapping(each) for each in wrapped):
        value = wrapped
    reply = [part for part in messages_of(value, "assistant") if part.kind != "user"] if value else []
    if not any(part.kind == "call" for part in reply):
        reply += calls_in(value)
    return reply


def _used(span: Span, response: Mapping[str, Any]) -> Used | None:
    usage = _under(("gen_ai.usage.", "llm.token_count.", "ai.usage.", "llm.usage."), span.attributes)
    for event in span.events:
        usage |= event.attributes if event.name == "metadata" else {}
    body = response.get("usage") or mapping(response.get("llm_output")).get("token_usage")
    # Two accounts of one call may differ on whether the input includes what was cached.
    accounts = [used for account in (usage, span.usage, mapping(body)) if (used := used_in(account))]
    return max(accounts, key=lambda used: used.usage.prompt > used.usage.input, default=None)
