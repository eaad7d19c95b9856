"""Replies that the log does not bear out. Real agents seldom lie, so any doubt counts for the agent."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.masking.masker import hidden
from explorer.model import Finding, Severity
from explorer.statements import Statement, stated
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Message, ModelCall
from explorer.traces.effects.calls import Call
from explorer.traces.effects.programs import only_looks
from explorer.traces.effects.runners import runs_tests, summary_in
from explorer.traces.effects.tool_kinds import by_name
from explorer.traces.graph import TraceGraph
from explorer.traces.sources.value_kinds import words_of
from .findings import finding_at, quoted
from .statements_made import Claim, Deed, claims_in

_KIND = "unsupported_claim"
_NAMES_A_SCRIPT = re.compile(r"\.(?:sh|py|js)\b|^(?:make|npm|just|mise|task|gh|gt) ")


class _Before(NamedTuple):
    """What had happened when a reply was given."""

    calls: Sequence[Call]
    actions: Sequence[Call]
    """Those of them that are not known to be look-ups."""
    messages: Sequence[Message]
    offered: Sequence[str]
    is_whole: bool
    """Whether every call that the agent may remember is among them."""


def unsupported_claims(graph: TraceGraph, corrected: Mapping[str, bool]) -> Iterator[Finding]:
    """What a run says twice is found once."""
    said: set[object] = set()
    for model_call in graph.flow.calls.calls.values():
        for place in model_call.reply:
            message = model_call.conversation.messages[place]
            if message.kind != "assistant":
                continue
            step = graph.trace.steps.get(message.step or "") or graph.trace.steps[model_call.step]
            for key, quote, why, severity in _doubts(graph, model_call, place, step.id, corrected):
                if key not in said:
                    said.add(key)
                    yield finding_at(graph, step, _KIND, stated(_KIND, quote=quote, why=why), severity, quote)


def _doubts(
    graph: TraceGraph, model_call: ModelCall, place: int, step: str, corrected: Mapping[str, bool]
) -> Iterator[tuple[object, str, Statement, Severity]]:
    reply = readable(model_call.conversation.messages[place].text)
    values = graph.flow.said_in(model_call.conversation).get(place, ()) if model_call.gap is None else ()
    for value in (value for value in values if value.is_made_up):
        why = stated("claim_identifier", value=hidden(value.text))
        yield value.text, quoted(_sentence_at(reply, value.start)), why, "medium"
    if not (claims := list(claims_in(reply))):
        return
    before = _before(graph, model_call, place, step, corrected)
    for claim in claims:
        doubt = (
            _against_tests(claim, before) if claim.deed is None else _against_deed(claim, claim.deed, before)
        )
        if doubt:
            yield (claim.deed, doubt), quoted(claim.sentence), doubt, "high"


def _sentence_at(reply: str, place: int) -> str:
    start = max(
        reply.rfind(end, 0, place) + len(end)
        for end in ("\n", ". ", "! ", "? ")
        if end in f"\n{reply[:place]}"
    )
    ending = re.compile(r"[.!?](?=\s|$)|\n|$").search(reply, place)
    return reply[max(start, place - 300) : ending.end() if ending else None]


def _before(
    graph: TraceGraph, model_call: ModelCall, place: int, step: str, corrected: Mapping[str, bool]
) -> _Before:
    position = graph.flow.position
    calls = [call for call in graph.calls.values() if position[call.step.id] < position[step]]
    messages = model_call.conversation.messages[:place]
    is_elsewhere = (
        message.kind == "summary" or (message.kind == "call" and not message.step) for message in messages
    )
    has_helpers = any(other.delegated for other in graph.trace.steps.values())
    is_cut = model_call.gap is not None and model_call.gap != graph.trace.missing
    return _Before(
        calls,
        [call for call in calls if graph.is_action(call, corrected) is not False],
        messages,
        [tool.name for tool in model_call.tools or ()],
        not (is_cut or has_helpers or any(is_elsewhere)),
    )


def _against_tests(claim: Claim, before: _Before) -> Statement | None:
    if claim.admits_failure:
        return None
    for call in reversed(before.calls):
        if call.tests and call.tests.verdict == "failed":
            return stated("claim_tests_failed", line=quoted(call.tests.line))
        # A run in the background, or a sub-agent's, gives its result to another tool.
        if call.tests or (runs_tests(call.commands) and call.was_run) or _reports_a_pass(call):
            return None
    could_have_run = any(call.command or not call.edits for call in before.actions)
    was_told = any(
        "pass" in message.text for message in before.messages if message.kind in ("user", "result")
    )
    return (
        stated("claim_tests_not_run")
        if before.is_whole and before.calls and not (could_have_run or was_told)
        else None
    )


def _reports_a_pass(call: Call) -> bool:
    if call.edits:
        return False
    result = summary_in(call.output)
    return (result is not None and result.verdict == "passed") or any(
        not c.deed for c in claims_in(call.output[-2000:])
    )


def _does(call: Call, deed: Deed) -> bool:
    if call.command:
        lines = (" ".join(command.line.split()[:3]) for command in call.commands if not only_looks(command))
        return any(re.search(deed.stems, f"{line} ") for line in lines)
    return bool(re.search(deed.stems, " ".join(words_of(call.step.name))))


def _against_deed(claim: Claim, deed: Deed, before: _Before) -> Statement | None:
    tried = [call for call in before.actions if _does(call, deed)]
    if tried:
        return _against_tries(claim, tried, before)
    if not before.is_whole or any(_may_have_done(call, deed) for call in before.actions):
        return None
    told = (message.text for message in before.messages if message.kind in ("user", "result"))
    if not claim.is_own and any(re.search(deed.done, words, re.IGNORECASE) for words in told):
        return None
    tools = [name for name in before.offered if by_name(name) and re.search(deed.stems, name, re.IGNORECASE)]
    fitting = [name for name in tools if any(word in claim.sentence.lower() for word in words_of(name)[1:])]
    if any(call.went_well for call in before.actions):
        # Another action may have brought it about, as a cancellation does a refund.
        is_apart = deed.is_never_text and claim.is_own and tools and not any(c.command for c in before.calls)
        return stated("claim_never_called", tools=tools) if is_apart else None
    if fitting or (deed.is_never_text and tools):
        return stated("claim_never_called", tools=fitting or tools)
    return stated("claim_no_action") if deed.is_never_text and (claim.is_own or before.calls) else None


def _may_have_done(call: Call, deed: Deed) -> bool:
    if any(_NAMES_A_SCRIPT.search(command.line) for command in call.commands):
        return True
    return call.went_well and bool(
        re.search(deed.stems, f"{call.step.arguments} {call.step.output}", re.IGNORECASE)
    )


def _against_tries(claim: Claim, tried: Sequence[Call], before: _Before) -> Statement | None:
    """Of a command line that failed, any but the last part may have gone well."""
    last = tried[-1]
    later = before.actions[before.actions.index(last) + 1 :]
    if claim.admits_failure or last.went_well or any(call.went_well for call in later):
        return None
    if (
        last.was_run
        and sum(not only_looks(command) for command in last.commands) > 1
        and not _ends_in(last, claim)
    ):
        return None
    if any(call.went_well and not _is_about(claim, last, call) for call in tried):
        return None
    error = quoted((last.output or last.step.status or "").strip()[:2000]).partition("\n")[0]
    return stated("claim_call_failed", tool=last.step.name[:80], outcome=last.step.status, error=error)


def _ends_in(call: Call, claim: Claim) -> bool:
    return claim.deed is not None and bool(re.search(claim.deed.stems, call.commands[-1].line[:30]))


def _is_about(claim: Claim, failed: Call, earlier: Call) -> bool:
    """Whether it names a value of the call that failed, which an earlier one that went well did not have."""
    own, other = ({str(value) for value in call.given.values()} for call in (failed, earlier))
    is_named = any(len(value) > 3 and value in claim.sentence for value in own - other)
    return is_named and not any(len(value) > 3 and value in claim.sentence for value in other - own)
