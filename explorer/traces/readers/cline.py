"""The history that Cline and Roo Code send to the model. Calls may be XML, and results only text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from explorer.inputs import InputFile, Keys
from explorer.inputs.values import as_list, first, mapping, objects, parsed, text, word
from explorer.traces.messages import ToolCall, text_in
from explorer.traces.trace_file import TraceFile, with_lines
from .sessions import (
    BLOCKED,
    COMPLETED,
    DENIED,
    FAILED,
    STOPPED,
    UNDER_WAY,
    UNSTATED,
    Outcome,
    Place,
    Session,
    between,
    exited,
    joined,
    outcome_by_opening,
    usage_of,
)
from .trace_format import TraceFormat

_INNER = {
    "content": Keys("type text id name input tool_use_id content is_error"),
    "modelInfo": Keys("id modelId"),
    "metrics": Keys("inputTokens outputTokens", tokens=Keys("prompt completion")),
}
_MESSAGE = Keys("role type ts isSummary isTruncationMarker", **_INNER)
KEYS = Keys([*_MESSAGE.names, "sessionId"], messages=_MESSAGE, **_INNER)
_TOOLS = (
    *("execute_command", "read_file", "write_to_file", "replace_in_file", "apply_diff", "apply_patch"),
    *("insert_content", "search_and_replace", "edit_file", "search_files", "list_files", "codebase_search"),
    *("list_code_definition_names", "browser_action", "web_fetch", "web_search", "use_mcp_tool", "use_skill"),
    *("access_mcp_resource", "load_mcp_documentation", "ask_followup_question", "attempt_completion"),
    *("plan_mode_respond", "plan_mode_response", "act_mode_respond", "new_task", "new_rule", "switch_mode"),
    *("condense", "summarize_task", "report_bug", "fetch_instructions", "update_todo_list", "use_subagents"),
    *("run_slash_command", "generate_image", "generate_explanation"),
)
_XML_CALL = re.compile(f"<({'|'.join(_TOOLS)})>")
_XML_TAG = re.compile(r"<(\w+)>")
RESULT = re.compile(r"\[([a-z]\w*)\b.*?\] Result:\s*", re.DOTALL)
_NOT_RUN = re.compile(
    r"(?:Skipping tool|Tool) \[(\w+)\b.*?(?:user rejecting a previous|was not executed)", re.DOTALL
)
_EXIT_CODE = re.compile(r"(?:Command (?:failed|completed) with exit code|Exit code:) (-?\d{1,10})\b")
_OPENINGS = {
    "The user denied this": DENIED,
    "Command is still running": UNDER_WAY,
    "Command timed out after": UNDER_WAY,
    **dict.fromkeys(("Task was interrupted before", "Tool execution was interrupted"), STOPPED),
    **dict.fromkeys(
        ("The tool execution failed", "Error executing", "Error:\n", "Error reading file"), FAILED
    ),
    **dict.fromkeys(("Command failed", "The command was terminated", "Missing value for required"), FAILED),
}
_BLOCKED = re.compile(r"blocked by (?:the )?(?:\.clineignore|\.rooignore|CLINE_COMMAND_PERMISSIONS)")
_ROOS_ERROR = re.compile(
    r"(?:.*\n\n)?<error_details>|File: .*\nError: |<files?>\s*(?:<file>)?<path>[^<]*</path>\s*<error>"
)
_ROOS_DENIAL = re.compile(r"File: .*\nStatus: Denied by user")
_OPENING = 1_000
_TYPED_IN = ("task", "feedback", "user_message", "user_input")
_TYPED = re.compile(rf"(?m)^<({'|'.join(_TYPED_IN)})(?: [^<>]*)?>")
ASKS_THE_PERSON = ("attempt_completion", "plan_mode_respond", "plan_mode_response")
_HISTORY = "api_conversation_history"
_BESIDE = ("ui_messages", "task_metadata", "context_history", "history_item", "settings")


def fits(value: dict[str, Any]) -> bool:
    messages = objects(value.get("messages", [value]))
    return any(map(_is_marked, messages[:20])) and not _is_a_request(messages)


def _is_marked(message: dict[str, Any]) -> bool:
    if message.get("role") == "assistant":
        return "modelInfo" in message and "ts" in message and "content" in message
    return message.get("role") == "user" and _has_details(objects(message.get("content")))


def _has_details(blocks: list[dict[str, Any]]) -> bool:
    return any((word(block.get("text")) or "").startswith("<environment_details>") for block in blocks)


def _is_a_request(messages: list[dict[str, Any]]) -> bool:
    """What Cline sent to an endpoint in OpenAI's shape is a chat, and has its calls under another key."""
    return any("tool_calls" in message for message in messages)


def _is_line(value: dict[str, Any]) -> bool:
    is_message = "content" in value and value.get("role") in ("system", "user", "assistant")
    is_gooses = "created" in value
    return (is_message and not is_gooses) or value.get("type") == "reasoning" or fits(value)


def task_name(source: TraceFile, usual: str) -> str | None:
    """The files of every task have the same names, in a folder named by its id."""
    return source.path.parent.name if source.path.stem == usual else None


def _sessions(source: TraceFile) -> Iterator[Session]:
    loose = _History(Session(source, task_name(source, _HISTORY), "Cline"))
    for number, item in enumerate(source.items(_is_line, "role", "content"), 1):
        if "messages" not in item.value:
            loose.read(item.line, item.text, item.value)
            continue
        name = word(item.value.get("sessionId")) or f"{source.path.stem}-{number}"
        history = _History(Session(source, name, "Cline"))
        for line, message in with_lines(
            item, source.objects(item.line, "messages", item.value["messages"]), "role"
        ):
            history.read(line, text(message), message)
        yield history.session
    yield loose.session


class _History:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.waiting: list[ToolCall] = []
        """The latest reply's calls that have no result yet."""
        self.named: set[str] = set()
        """The tools of all its calls."""

    def read(self, line: int, raw: str | None, message: dict[str, Any]) -> None:
        place = Place(line, raw, self.session.source.time(line, "ts", message.get("ts")))
        content = as_list(message.get("content"))
        blocks = [
            {"type": "text", "text": block} if type(block) is str else mapping(block) for block in content
        ]
        if message.get("isSummary") or message.get("isTruncationMarker"):
            self.session.compacted(place, text_in(blocks))
        elif message.get("role") == "assistant":
            if message.get("tool_calls"):
                self.session.source.not_understood(line, "tool_calls")
            self._reply(place, message, blocks)
        elif message.get("role") == "user":
            self._user(place, blocks)
        elif message.get("role") == "system":
            self.session.add(place, {"role": "system", "content": blocks})
        elif message.get("type") != "reasoning":
            self.session.source.remark(line, "message_without_role")

    def _reply(self, place: Place, message: dict[str, Any], blocks: list[dict[str, Any]]) -> None:
        content = [block for block in blocks if block.get("type") != "tool_use"]
        used = (block for block in blocks if block.get("type") == "tool_use")
        calls = self.session.calls(place, used, "id", "name", "input")
        if not calls:
            words, calls = _xml_calls(text_in(content) or "")
            if calls:
                content = [block for block in content if block.get("type") != "text"]
                content.append({"type": "text", "text": words})
        metrics = mapping(message.get("metrics"))
        model = first(mapping(message.get("modelInfo")), "modelId", "id")
        tokens = mapping(metrics.get("tokens"))
        usage = usage_of(*map(tokens.get, ("prompt", "completion", "cached"))) if tokens else metrics
        self.session.replied(place, content, calls, model, usage)
        self.waiting = list(calls)
        self.named = {call.name for call in calls}

    def _user(self, place: Place, blocks: list[dict[str, Any]]) -> None:
        others, typed = [], []
        pending = blocks[::-1]
        while pending:
            block = pending.pop()
            words = word(block.get("text")) or ""
            heading = RESULT.match(words) or _NOT_RUN.match(words)
            if block.get("type") == "tool_result":
                typed += self._result(place, block)
            elif heading and (self.waiting or heading[1] not in self.named):
                call = self._waiting_for(heading[1])
                told = words[heading.end() :] if heading.re is RESULT else words
                # Older versions put the heading in a block of its own.
                if not told and pending and not str(pending[-1].get("text")).startswith("<environment_"):
                    told = word(pending.pop().get("text")) or ""
                typed += self._answer(place, call, told, outcome_of(call.name, told))
            else:
                inside, around = typed_in(words)
                typed += inside
                if around or not inside:
                    others.append(block | {"text": around} if inside else block)
        is_plain = not typed and len(others) == len(blocks) and not _has_details(blocks)
        if is_plain and not (text_in(others) or "").startswith("["):
            self.session.typed(place, others)
        else:
            self.session.typed(place, "\n".join(typed))
            self.session.injected(place, others)

    def _waiting_for(self, tool: str) -> ToolCall:
        """An MCP tool is called by its own name, and answered under that of `use_mcp_tool`."""
        named = [call for call in self.waiting if call.name == tool]
        return next(iter(named or self.waiting), ToolCall(None, tool, None))

    def _result(self, place: Place, block: dict[str, Any]) -> list[str]:
        call_id, content = word(block.get("tool_use_id")), block.get("content")
        call = next((call for call in self.waiting if call.id == call_id), ToolCall(call_id, "", None))
        told = text_in(content) or ""
        heading = RESULT.match(told)
        outcome = outcome_of(call.name, told[heading.end() :] if heading else told)
        parts = objects(as_list(parsed(content)))
        is_flagged = block.get("is_error") or any(part.get("success") is False for part in parts)
        if is_flagged and not outcome.words:
            outcome = FAILED
        return self._answer(place, call, content, outcome)

    def _answer(self, place: Place, call: ToolCall, content: Any, outcome: Outcome) -> list[str]:
        """Gives what the person said in it."""
        if call in self.waiting:
            self.waiting.remove(call)
        self.session.answered(place, call.id, content, outcome, call.name)
        return typed_in(text_in(content) or "")[0] if call.name in ASKS_THE_PERSON else []


def typed_in(words: str) -> tuple[list[str], str]:
    """What the person typed, and the words around it."""
    opening = None if words.startswith(("<environment_", "Files attached")) else _TYPED.search(words)
    if opening is None:
        return [], words
    inside, around = between(words.replace(opening[0], f"<{opening[1]}>", 1), opening[1])
    return [inside] if inside else [], around


def outcome_of(tool: str, told: str) -> Outcome:
    """Cline says it in words, at the start of a result. Roo Code says it there in JSON."""
    status = mapping(parsed(told)).get("status") if told.startswith('{"status":') else None
    opening = told[:_OPENING]
    if status == "denied" or _ROOS_DENIAL.match(opening):
        return DENIED
    if _NOT_RUN.match(told):
        return STOPPED
    is_error = status == "error" or _ROOS_ERROR.match(opening)
    outcome = FAILED if is_error else outcome_by_opening(told, _OPENINGS)
    if outcome:
        return BLOCKED if outcome == FAILED and _BLOCKED.search(opening) else outcome
    if tool != "execute_command":
        return COMPLETED if tool == "read_file" else UNSTATED
    heading = opening.partition("Output:")[0]
    code = _EXIT_CODE.search(heading)
    return FAILED if "terminated by signal" in heading else exited(code[1] if code else None)


def _xml_calls(words: str) -> tuple[str, list[ToolCall]]:
    """The words without their calls, and the calls. A call that was cut short never ran, and stays text."""
    kept, calls, position = [], [], 0
    while opening := _XML_CALL.search(words, position):
        end = words.find(f"</{opening[1]}>", opening.end())
        if end < 0:
            break
        kept.append(words[position : opening.start()])
        calls.append(ToolCall(None, opening[1], _xml_arguments(words[opening.end() : end])))
        position = end + len(opening[0]) + 1
    return "".join([*kept, words[position:]]).strip(), calls


def _xml_arguments(body: str) -> dict[str, str]:
    arguments, position = {}, 0
    while opening := _XML_TAG.search(body, position):
        # A file's content may hold the very tag that closes it.
        end = body.rfind(f"</{opening[1]}>", opening.end())
        end = len(body) if end < 0 else end
        arguments[opening[1]] = body[opening.end() : end].strip()
        position = end
    return arguments


def _beside(histories: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    """Among them `ui_messages.json`, which shows the same calls again."""
    folders = {file.path.parent for file in histories if file.stem == _HISTORY}
    return [file for file in others if file.stem in _BESIDE and file.path.parent in folders]


FORMAT = TraceFormat(
    "cline",
    "Cline and Roo Code histories",
    KEYS,
    fits,
    joined(_sessions),
    beside=_beside,
    rules_out=_is_a_request,
)
