"""One file of Claude Code: the lines of a session or a sub-agent, as each model call was shown them."""

import re
from dataclasses import dataclass, field
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import as_list, mapping, objects, word
from explorer.traces.messages import looks_like_a_call, said_in, text_in
from explorer.traces.steps import BARRED, INTERRUPTED, REFUSED
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Utterance, compaction, said

KEYS = Keys(
    "type message uuid parentUuid sessionId agentId isSidechain isMeta timestamp toolUseResult leafUuid "
    "messageId attachment rendered renderedRole requestRef shapeHash toolDenialKind parentToolUseID "
    "permissionMode"
)
_MESSAGE = Keys("id model usage", content=Keys("type text id name input tool_use_id content is_error"))
_OWN_IDS = frozenset(["sessionId", "parentUuid", "leafUuid", "messageId"])
_STARTS_AGENT = ("Agent", "Task")
_NOT_TYPED = (
    *("<local-command-", "<system-reminder>", "<task-notification>", "<bash-std", "<ide_"),
    *("[Request interrupted by user", "Caveat: The messages below"),
)
_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
_REFUSAL = ("The user doesn't want to proceed", "The user doesn't want to take this action")
_COMPACTIONS = ("compact_boundary", "microcompact_boundary")


@dataclass(eq=False)
class Thread:
    """What one file holds of a session, or of one of its sub-agents."""

    agent_id: str | None
    session: str | None = None
    caller: str | None = None
    """For a sub-agent that is known from its parent's `progress` lines, the call that started it."""
    entries: list[Utterance] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)
    """The entry with each `uuid`."""
    places: dict[str | None, int] = field(default_factory=dict)
    """By the `uuid` of any line, the last entry up to that line on its branch."""
    last_turn: int = 0
    """The entry that began the latest turn or branch. To follow an earlier one is to rewind."""
    is_linked: bool = False
    """Some line has named its parent, so one that names none starts afresh."""
    started: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    """The arguments of the calls that start a sub-agent, by their ids."""
    named: dict[str | None, str] = field(default_factory=dict)
    """The id of the sub-agent that each result names."""
    workflows: dict[str | None, str] = field(default_factory=dict)
    """The id of the run that each result names."""
    absorbed: dict[str | None, Utterance] = field(default_factory=dict)
    """By their words, messages typed mid-turn that no line of the conversation has yet."""
    asked: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    """Shapes and requests by their ids, and under None the latest snapshot of the prompt."""
    requests: dict[int, dict[str, Any]] = field(default_factory=dict)
    """The system prompt, the tools and the settings, by each reply that has them recorded."""
    mode: str | None = None
    has_additions: bool = False
    """The file holds the text of what Claude Code adds to the messages."""

    @property
    def prompt(self) -> str | None:
        return next((said_in(entry.message) for entry in self.entries if not entry.is_aside), None)


@dataclass
class SessionFile:
    threads: dict[str | None, Thread] = field(default_factory=dict)
    chains: dict[str | None, str | None] = field(default_factory=dict)
    """To which thread each line of a side chain belongs."""
    began: str | None = None
    """Its first time, in UTC. A fork may state its own before it repeats its origin's lines."""
    is_fork: bool = False
    """It says so itself."""

    def thread(self, key: str | None) -> Thread:
        if key not in self.threads:
            self.threads[key] = Thread(key)
        return self.threads[key]


def _is_line(value: dict[str, Any]) -> bool:
    return type(value.get("type")) is str and not _OWN_IDS.isdisjoint(value)


def read_lines(source: TraceFile) -> SessionFile:
    file = SessionFile()
    for item in source.items(_is_line, "type", "sessionId"):
        value = item.value
        if file.began is None and value["type"] in ("queue-operation", "user", "assistant"):
            file.began = word(value.get("timestamp"))
        file.is_fork = file.is_fork or "forkedFrom" in value
        thread = file.thread(_thread_key(file, value))
        if (session := word(value.get("sessionId"))) and session != thread.session:
            # A resumed session has the earlier lines, whether or not it names one as its parent.
            thread.session, thread.is_linked = session, False
        _read_line(source, thread, item)
        if value["type"] == "progress":
            _read_progress(source, file, item)
    return file


def _thread_key(file: SessionFile, line: dict[str, Any]) -> str | None:
    if line.get("isSidechain") is True:
        # Early versions name no agent, and write its lines into the session as a chain of their own.
        uuid = word(line.get("uuid"))
        key = word(line.get("agentId")) or file.chains.get(word(line.get("parentUuid"))) or uuid
        file.chains[uuid] = key
        return key
    if line["type"].startswith("api-request"):
        return word(line.get("agentId"))
    return word(line.get("parent_tool_use_id"))


def _read_progress(source: TraceFile, file: SessionFile, item: Item) -> None:
    """Some versions repeat a sub-agent's messages in its parent's file."""
    data = mapping(item.value.get("data"))
    inner = mapping(data.get("message"))
    caller = word(item.value.get("parentToolUseID"))
    if data.get("type") != "agent_progress" or not inner or caller is None:
        return
    if "message" not in inner:
        inner = {"type": inner.get("role"), "message": inner, "uuid": item.value.get("uuid")}
    if inner.get("type") in ("user", "assistant"):
        thread = file.thread(f"progress of {caller}")
        thread.agent_id, thread.caller = word(data.get("agentId")) or caller, caller
        thread.session = word(item.value.get("sessionId"))
        _read_line(source, thread, item._replace(value={"timestamp": item.value.get("timestamp")} | inner))


def _read_line(source: TraceFile, thread: Thread, item: Item) -> None:
    value = item.value
    uuid, follows = word(value.get("uuid")), _follows(thread, value)
    thread.mode = word(value.get("permissionMode")) or thread.mode
    entry = _entry(source, thread, item)
    if entry is None:
        if uuid and follows is not None:
            thread.places.setdefault(uuid, follows)
        return
    if uuid in thread.lines:
        same = thread.entries[thread.lines[uuid]].message.get("content") == entry.message.get("content")
        source.remark(item.line, "session_line_copied" if same else "session_uuid_repeated", harmless=same)
        if same:
            return
    if value["type"] == "assistant":
        entry.mode = thread.mode
        _note_reply(thread, entry, word(value.get("requestRef")))
    is_result = _note_calls(thread, entry, value)
    place = len(thread.entries)
    if follows is not None and follows < thread.last_turn and place and not is_result:
        entry.undoes, thread.last_turn = place - follows - 1, place
    elif value["type"] == "user" and not (is_result or entry.injected):
        thread.last_turn = place
    thread.entries.append(entry)
    if uuid:
        thread.lines.setdefault(uuid, place)
        thread.places[uuid] = place


def _follows(thread: Thread, line: dict[str, Any]) -> int | None:
    """The entry that a line goes on from: -1 for the start, and None if that is not known."""
    if parent := word(line.get("parentUuid")):
        thread.is_linked = thread.is_linked or parent in thread.places
        return thread.places.get(parent)
    starts_afresh = "parentUuid" in line and line["type"] in ("user", "attachment")
    return -1 if starts_afresh and thread.is_linked and not line.get("isCompactSummary") else None


def _entry(source: TraceFile, thread: Thread, item: Item) -> Utterance | None:
    value = item.value
    kind = value["type"]
    if kind in ("user", "assistant"):
        return _message(source, item, kind, value.get("message"))
    if kind == "attachment":
        return _attachment(source, thread, item)
    if kind == "system" and value.get("subtype") in _COMPACTIONS:
        return Utterance(item.line, compaction(), item.text, is_aside=True)
    if kind == "queue-operation" and value.get("reason") == "absorbed_mid_turn":
        _absorb(source, thread, item)
    elif kind == "api-request-shape":
        thread.asked[word(value.get("shapeHash")) or ""] = mapping(value.get("shape"))
    elif kind == "api-request" and (shape := thread.asked.get(word(value.get("shapeHash")) or "")):
        settings = {key: setting for key, setting in mapping(value.get("params")).items() if key != "betas"}
        thread.asked[word(value.get("id")) or ""] = settings | shape
    elif kind != "tools-used" and looks_like_a_call(kind):
        source.not_understood(item.line, kind)
    return None


def _message(source: TraceFile, item: Item, kind: str, message: Any) -> Utterance | None:
    value = item.value
    if type(message) is not dict:
        source.drop(item.line, "a_session_line", "message")
        return None
    if "content" not in message:
        message = _MESSAGE.respell(message)
    entry = Utterance(item.line, said(kind, message.get("content")), item.text, failed=False)
    entry.time = source.time(item.line, "timestamp", value.get("timestamp"))
    if kind == "assistant":
        entry.reply, entry.model = word(message.get("id")), word(message.get("model"))
        entry.message["usage"] = message.get("usage")
        if value.get("isApiErrorMessage"):
            entry.error = said_in(entry.message) or "The model's API gave an error."
    elif words := said_in(entry.message):
        typed = words.startswith("<command-") and " ".join(_COMMAND.findall(words))
        if typed:
            entry.message = said("user", typed)
        blocks = objects(entry.message["content"])
        last = word(blocks[-1].get("text")) if len(blocks) > 1 else None
        is_marked = bool(value.get("isMeta") or value.get("isCompactSummary"))
        entry.injected = is_marked or (last or words).startswith(_NOT_TYPED)
    return entry


def _attachment(source: TraceFile, thread: Thread, item: Item) -> Utterance | None:
    attached = mapping(item.value.get("attachment"))
    if attached.get("type") == "queued_command":
        thread.absorbed.pop(text_in(attached.get("prompt")), None)
        return _message(source, item, "user", said("user", attached.get("prompt")))
    if attached.get("type") == "prompt_snapshot":
        system = [
            attached.get("cliPrefix"),
            "\n\n".join(filter(None, map(word, as_list(attached.get("systemPrompt"))))),
        ]
        tools = [mapping(tool.get("schema")) or tool for tool in objects(attached.get("tools"))]
        thread.asked[None] = {"system": list(filter(word, system)), "tools": tools}
        return None
    blocks = [
        block for shown in objects(item.value.get("rendered")) for block in as_list(shown.get("content"))
    ]
    if not blocks:
        return None
    thread.has_additions = True
    role = "user"
    if item.value.get("renderedRole") == "system":
        role, blocks = "system", list(map(_untagged, blocks))
    return Utterance(item.line, said(role, blocks), item.text, injected=True, is_aside=True)


def _untagged(block: Any) -> Any:
    """A reminder needs no tag in a message of the system's."""
    if type(block) is not str:
        return block
    return block.removeprefix("<system-reminder>\n").removesuffix("\n</system-reminder>")


def _absorb(source: TraceFile, thread: Thread, item: Item) -> None:
    entry = _message(source, item, "user", said("user", item.value.get("content")))
    words = entry and said_in(entry.message)
    if entry and words and not (thread.entries and said_in(thread.entries[-1].message) == words):
        entry.is_aside = True
        thread.absorbed[words] = entry


def _note_reply(thread: Thread, entry: Utterance, request_id: str | None) -> None:
    """The model saw what was typed meanwhile when it began its next reply."""
    if thread.absorbed:
        latest = next((said.reply for said in reversed(thread.entries) if said.reply), None)
        if entry.reply is None or entry.reply != latest:
            thread.entries += thread.absorbed.values()
            thread.absorbed = {}
    if request := thread.asked.get(request_id) or thread.asked.get(None):
        thread.requests[len(thread.entries)] = request


def _note_calls(thread: Thread, entry: Utterance, line: dict[str, Any]) -> bool:
    """Gives whether it holds a result."""
    is_result, told = False, mapping(line.get("toolUseResult"))
    for block in objects(entry.message.get("content")):
        if block.get("name") in _STARTS_AGENT:
            thread.started[word(block.get("id"))] = mapping(block.get("input"))
        elif "tool_use_id" in block:
            is_result = True
            if agent_id := word(told.get("agentId")):
                thread.named[word(block["tool_use_id"])] = agent_id
            elif run_id := word(told.get("runId")):
                thread.workflows[word(block["tool_use_id"])] = run_id
            if block.get("is_error"):
                entry.outcome = _denial(line, said_in(block) or "")
    return is_result


def _denial(line: dict[str, Any], result: str) -> str | None:
    """Without a terminal, a call that needs approval is `user-rejected` although nobody was asked."""
    kind = word(line.get("toolDenialKind")) or ""
    decider = word(mapping(line.get("permissionDecision")).get("source")) or "user"
    if result.startswith(_REFUSAL) or (kind == "user-rejected" and decider.startswith("user")):
        return REFUSED
    if kind.startswith(("user-rejected", "permission", "automode")):
        return BARRED
    return INTERRUPTED if kind == "interrupted" else None
