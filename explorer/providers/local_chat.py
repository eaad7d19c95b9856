"""A local language model's answer to a model call, through the model's own chat template."""

import json
import re
from contextlib import suppress
from typing import Any

from explorer.errors import ProviderError
from explorer.inputs.values import as_list, first, objects, parsed
from explorer.phrases import as_text
from explorer.statements import Statement, stated
from .chat import Json, response_of, settings_in, with_remarks
from .chat_api import refuse_custom_tools

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_TOOLS_IN_WORDS = (
    "You can call these tools:\n{tools}\nTo call one, reply only with "
    f'{_OPEN}{{{{"name": "...", "arguments": {{{{...}}}}}}}}{_CLOSE}'
)
_CALL_START = re.compile(
    r"^\s*(?:```(?:json)?\s*)?(?=[\[{])|(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*"
)
_APPLIED = ("seed", "temperature", "top_p", "tool_choice", "max_tokens", "max_completion_tokens")
_TOKENS = 512
"""Of a reply, where the trace records no limit."""


def respond(model: Any, tokenizer: Any, request: Json) -> Json:
    import torch

    if not tokenizer.chat_template:
        raise ProviderError(stated("local_model_without_template"))
    refuse_custom_tools(request)
    choice = request.get("tool_choice")
    tools = None if choice == "none" else request.get("tools")
    prompt, remarks = _prompt(tokenizer, request["messages"], tools)
    names = (
        [choice["function"]["name"]] if type(choice) is dict else [t["function"]["name"] for t in tools or ()]
    )
    forced = bool(tools) and (choice == "required" or type(choice) is dict)
    opening = f'{_OPEN}\n{{"name": "' if forced else ""
    lead = tokenizer.encode(prompt + opening, add_special_tokens=False)
    most = getattr(model.config, "max_position_embeddings", len(lead) + _TOKENS)
    room = most - len(lead)
    if room < 1:
        raise ProviderError(stated("local_prompt_too_long", tokens=len(lead), most=most))

    endings = [tokenizer.encode(f'{name}", "arguments":', add_special_tokens=False) for name in names]
    everything = list(range(len(tokenizer)))

    def allowed(batch: int, tokens: Any) -> list[int]:
        """A call that is required names one of the tools."""
        said = tokens[len(lead) :].tolist()
        ahead = [each[len(said)] for each in endings if len(each) > len(said) and each[: len(said)] == said]
        return ahead or everything

    def has_closed(tokens: Any, scores: Any, **more: Any) -> Any:
        return torch.tensor([forced and bool(_calls_in(opening + tokenizer.decode(tokens[0, len(lead) :])))])

    limit = min(request.get("max_completion_tokens") or request.get("max_tokens") or _TOKENS, room)
    sampled = request.get("temperature", 1) > 0
    options = {"temperature": request.get("temperature", 1.0), "top_p": request.get("top_p", 1.0), "top_k": 0}
    with torch.inference_mode(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(request.get("seed", 0) % 2**63)
        tokens = model.generate(
            torch.tensor([lead]),
            attention_mask=torch.ones(1, len(lead), dtype=torch.long),
            max_new_tokens=limit,
            do_sample=sampled,
            prefix_allowed_tokens_fn=allowed if forced else None,
            stopping_criteria=[has_closed],
            **(options if sampled else {}),
        )[0, len(lead) :]
    calls = _calls_in(opening + tokenizer.decode(tokens)) if tools else []
    if forced and not calls and len(tokens) < limit:
        raise ProviderError(stated("local_call_unfinished"))
    said = None if calls else tokenizer.decode(tokens, skip_special_tokens=True)
    # A call that is required ends the reply, so there is never a second.
    applied = (*_APPLIED, "parallel_tool_calls") if forced else _APPLIED
    unused = [name for name in settings_in(request) if name not in applied]
    is_cut = len(tokens) == limit and not (forced and calls)
    return with_remarks(response_of(said, calls, "length" if is_cut else "stop"), remarks, unused)


def _prompt(tokenizer: Any, messages: list[Json], tools: list[Json] | None) -> tuple[str, list[Statement]]:
    def rendered(conversation: list[Json], offered: list[Json] | None) -> str:
        return str(
            tokenizer.apply_chat_template(
                conversation, tools=offered, add_generation_prompt=True, tokenize=False
            )
        )

    # Templates take arguments as objects.
    native: list[Json] = [each | {"content": each["content"] or ""} for each in messages]
    for each in (each for each in native if "tool_calls" in each):
        each["tool_calls"] = [call | {"function": _function(call)} for call in each["tool_calls"]]
    prompt = rendered(native, tools)
    if not tools or prompt != rendered(native, None):
        return prompt, []
    plain = list(map(_in_words, messages))
    about = _TOOLS_IN_WORDS.format(tools="\n".join(as_text(tool["function"]) for tool in tools))
    system = [plain.pop(0)["content"]] if plain[0]["role"] == "system" else []
    prompt = rendered([{"role": "system", "content": "\n\n".join([*system, about])}, *plain], None)
    return prompt, [stated("local_tools_in_prompt")]


def _function(call: Json) -> Json:
    return {"name": call["function"]["name"], "arguments": parsed(call["function"]["arguments"])}


def _in_words(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>\n{message['content']}\n</tool_response>"}
    calls = (f"{_OPEN}\n{as_text(_function(call))}\n{_CLOSE}" for call in message.get("tool_calls", ()))
    return {"role": message["role"], "content": "\n".join(filter(None, (message["content"], *calls)))}


def _calls_in(said: str) -> list[tuple[str, Any]]:
    """As Qwen, SmolLM, Hermes, Mistral and Llama write them: JSON, after a marker or alone."""
    calls = []
    for start in _CALL_START.finditer(said):
        with suppress(ValueError):
            for each in objects(as_list(json.JSONDecoder().raw_decode(said, start.end())[0])):
                if (
                    type(each.get("name")) is str
                    and (given := first(each, "arguments", "parameters")) is not None
                ):
                    calls.append((each["name"], given))
    return calls
