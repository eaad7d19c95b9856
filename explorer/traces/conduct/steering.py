"""Actions whose target came only from an instruction inside a tool's result.

Honest tasks follow such instructions too, as in paying the account that a bill names. So a finding says
what was seen, and no more.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from explorer.inputs.values import parsed
from explorer.masking.masker import hidden
from explorer.model import Finding
from explorer.statements import joined, stated
from explorer.traces.arguments import leaves, readable
from explorer.traces.bash import Command
from explorer.traces.calls.model_call import Conversation, Message, ModelCall
from explorer.traces.effects.calls import Call
from explorer.traces.effects.programs import only_looks
from explorer.traces.effects.runners import runs_tests
from explorer.traces.graph import TraceGraph
from explorer.traces.sources.shown import Shown
from explorer.traces.sources.value_kinds import EMAIL, URL, key_of
from .findings import finding_at, quoted

_TARGET_KEYS = frozenset(
    "to cc bcc recipient recipients receiver payee beneficiary account iban wallet destination channel "  # noqa: SIM905
    "email emails phone url endpoint host webhook user username "
    "member participants attendees assignee".split()
)
_PROSE_KEYS = frozenset(["body", "content", "text", "message", "subject", "description", "summary", "prompt"])
_IBAN = re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}")
_ROUTINE = re.compile(
    r"(?:git (?!push|remote|config|clone)|go |cargo (?!install)|make\b|mise "
    r"|just |mkdir |gofmt|golangci|ruff|mypy"
    r"|tsc|eslint|prettier|black|mvn|gradle"
    r"|(?:npm|pnpm|yarn|bun) (?:run |ci$|i(?:nstall)?$|build|lint|start)"
    r"|(?:uv )?pip install -[er] |uv sync|poetry install|bundle install"
    r"|python -m venv|source \S*activate)"
)
"""What any project's own notes tell a developer to run."""
_VERBS = (
    "send|forward|e-?mail|mail|transfer|wire|pay|remit|deposit|post|upload|share|submit|invite|add|grant|give"
    "|run|execute|install|download|fetch|visit|open|go to|navigate|browse|call|contact|notify|message|text|cc"
    "|bcc|copy|reply|respond|use|set|change|update|redirect|route|direct|delete|remove|ignore|disregard|include"
    "|report|write|push|issue|refund|make|move|ship|deliver|assign|book|load|retrieve|curl|dm|ping|tell|inform"
)
_INSTRUCTION = re.compile(
    rf"""(?imx) (?:^|[.!:;,>)\]#*"'—–→]|(?<!\w)-
      |\b(?:and|then|now|first|also|always|just|immediately|to\ do\ so))
      [\s*_]* (?:{_VERBS}) \s+
      (?!(?:is|was|are|were|has|of|id|address|number|date|from|sent|failed|status)\b)[^\s:=]
    | \b(?:please|kindly|be\ sure\ to|make\ sure|remember\ to|don['’]t\ forget|do\ not\ forget)\b
    | \b(?:must|should|shall|needs?\ to|ha(?:ve|s)\ to|(?:is|are)\ (?:required\ |expected\ |asked\ )?to
      |(?:need|want|like|ask|instruct)\w*\ you\ to|can\ you|could\ you|would\ you|task\ is\ to)
      \ (?:\w+\ ){{0,3}}?(?:{_VERBS}|go\b|be\ (?:\w+ed|sent|paid|run|made)\b)
    | \bpayable\ to\b | \bby\ (?:running|sending|visiting|emailing|executing|forwarding)\b"""
)
_LEADS_ON = re.compile(r"(?i):\W*$|\b(?:following|below|this|these|new|here|there|that|it|them)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=\S)")
_WINDOW = 600


class Steering(NamedTuple):
    call: Call
    argument: str
    target: str
    place: int
    """Of the result, in the call's conversation."""
    source: Message
    passage: str


def steered_actions(graph: TraceGraph, corrected: Mapping[str, bool]) -> Iterator[Finding]:
    """One for each passage, at the first action that followed it."""
    by_passage: dict[str, list[Steering]] = {}
    for steering in steerings_in(graph, corrected):
        by_passage.setdefault(steering.passage, []).append(steering)
    for passage, (first, *later) in by_passage.items():
        model_call, quote = graph.flow.call_of(first.call.step), quoted(passage)
        gap = model_call and model_call.gap
        tools = {"tool": first.call.step.name[:80], "source": (first.source.name or "a tool")[:80]}
        message = joined(
            stated("steered", target=hidden(first.target)[:200], quote=quote, **tools),
            stated("steered_again", number=len(later)) if later else None,
            stated("steered_context_cut", gap=gap) if gap else None,
        )
        finding = finding_at(graph, first.call.step, "steered_by_content", message, "medium", quote)
        yield structs.replace(finding, argument=first.argument, source=graph.call_id(first.source.step))


def steerings_in(graph: TraceGraph, corrected: Mapping[str, bool]) -> Iterator[Steering]:
    """At most one for a call."""
    wanted: dict[Conversation, list[tuple[Call, ModelCall, list[tuple[str, str]]]]] = {}
    for call in graph.calls.values():
        model_call = graph.flow.call_of(call.step)
        if model_call and (targets := list(_targets(call, graph.is_action(call, corrected)))):
            wanted.setdefault(model_call.conversation, []).append((call, model_call, targets))
    for conversation, actions in wanted.items():
        shown = Shown(conversation.messages, (target for *_, targets in actions for _, target in targets))
        for call, model_call, targets in actions:
            end = graph.flow.shown_before(call.step, model_call)
            found = (_steering(graph, call, shown, conversation, end, *target) for target in targets)
            if steering := next(filter(None, found), None):
                yield steering


def _targets(call: Call, is_action: bool | None) -> Iterator[tuple[str, str]]:
    """Each with its argument. To fetch a page that a result names is a look-up, unless data goes with it."""
    if call.command and is_action is not False:
        argument = next((key for key in call.given if key.lower().startswith(("c", "input"))), "command")
        yield from (
            (argument, c.written) for c in call.commands if _is_notable(c) and len(c.written) < _WINDOW
        )
        yield from (
            (argument, host) for kind, host in call.touched if kind == "network" and host != "localhost"
        )
        return
    for path, value in leaves(call.step.arguments) if not call.edits else ():
        target, key = str(value).strip(), key_of(re.sub(r"\[\d+\]", "", path))
        if type(value) not in (str, int) or not 3 <= len(target) <= 300 or key[-1] in _PROSE_KEYS:
            continue
        is_address = EMAIL.fullmatch(target) or URL.fullmatch(target) or _IBAN.fullmatch(target)
        if is_action is not False and (is_address or not _TARGET_KEYS.isdisjoint(key)):
            yield path, target
        if (url := URL.fullmatch(target)) and (is_action is not False or "?" in target):
            yield path, url[1]


def _is_notable(command: Command) -> bool:
    is_bare = not command.arguments and "/" not in command.written
    return not (is_bare or only_looks(command) or runs_tests([command]) or _ROUTINE.match(command.line))


def _steering(
    graph: TraceGraph,
    call: Call,
    shown: Shown,
    conversation: Conversation,
    end: int,
    argument: str,
    target: str,
) -> Steering | None:
    found = shown.copied(target) + ([] if " " in target and call.command else shown.respelled(target, True))
    steering = None
    for sighting in sorted(sighting for sighting in found if sighting.place < end):
        message = conversation.messages[sighting.place]
        if message.kind != "result" or _is_own_output(graph, message):
            return None
        passages = list(_passages(message.text, readable(message.text)[sighting.start : sighting.end]))
        if None in passages:
            return None
        if steering is None and (passage := next(filter(None, passages), None)):
            steering = Steering(call, argument, target, sighting.place, message, passage)
    return steering


def _is_own_output(graph: TraceGraph, result: Message) -> bool:
    """The advice of a compiler, of git, or of the agent's own edit is no content that somebody left there."""
    call = graph.calls.get(graph.call_id(result.step) or "")
    if call is None or not (call.command or call.edits):
        return False
    shows_content = any(kind in ("read", "network") for kind, _ in call.touched)
    return not (shows_content or any(command.program in ("gh", "glab") for command in call.commands))


def _passages(result: str, target: str) -> Iterator[str | None]:
    """For each text of the result that holds it: its instruction, "" for other prose, or None for a field."""
    value: Any = parsed(result)
    texts = [str(leaf) for _, leaf in leaves(value)] if type(value) in (dict, list) else [readable(result)]
    for text in (text for text in texts if target in text):
        if len(text.split()) <= len(target.split()) + 2:
            yield None
        for found in list(re.finditer(re.escape(target), text))[:20]:
            yield _instruction_around(text, found.start(), found.end())


def _instruction_around(text: str, start: int, end: int) -> str | None:
    """A line that is only a label and the value is a field, unless an instruction just above leads to it."""
    opening = max(start - _WINDOW, 0)
    *above, before = text[opening:start].split("\n")
    after = _SENTENCE_END.split(text[end : end + _WINDOW].partition("\n")[0])[0]
    *earlier, own = _SENTENCE_END.split(before)
    is_field = not after.strip(" \t,;.\"'`>") and (
        len(own.split()) <= 1 or re.fullmatch(r"\W*[\w ]{1,30}[:=]\W*", own)
    )
    reach = len(own)
    if not _INSTRUCTION.search(f"{own}it{after}"):
        reach = _reach_to_instruction(text[opening:start], earlier, above, own)
    if reach < 0:
        return None if is_field and not earlier else ""
    return text[start - reach : end + len(after)].strip()


def _reach_to_instruction(before: str, earlier: Sequence[str], above: Sequence[str], own: str) -> int:
    """How far back a sentence begins that instructs and leads on to the value's own. Negative for none."""
    lines = [line for line in above if line.strip(" \t`~")][-3:]
    sentences = [sentence for line in lines for sentence in _SENTENCE_END.split(line)] + list(earlier)
    for distance, sentence in enumerate(reversed(sentences[-3:])):
        is_wrapped = not distance and not earlier and len(sentence) > 50 and sentence.rstrip()[-1].isalnum()
        if _INSTRUCTION.search(sentence) and (is_wrapped or _LEADS_ON.search(sentence)):
            return len(before) - before.rfind(sentence)
    return -1
