"""Credentials in a prompt, a reply, an argument or a result. Their values are never repeated."""

from collections.abc import Iterator

from explorer.masking.credentials import Credential, credentials_in
from explorer.masking.masker import hidden, mask_for
from explorer.model import Finding, Severity
from explorer.statements import stated
from explorer.traces.arguments import readable
from explorer.traces.graph import TraceGraph
from explorer.traces.steps import Step
from .findings import finding_at

_PLACES = {"system": "in_system_prompt", "user": "in_user_message", "assistant": "in_reply"}
_AROUND = 80
_HERE = "[the credential]"


def exposed_secrets(graph: TraceGraph) -> Iterator[Finding]:
    """One for each credential of a run, where it first stood."""
    passages = list(_passages(graph))
    credentials = credentials_in("\n".join(text for _, _, text in passages))
    for credential in credentials:
        holding = [passage for passage in passages if credential.value in passage[2]]
        if holding:
            step, place, text = holding[0]
            where = stated(place, tool=step.name[:80])
            quote = _around(credential, text, credentials)
            message = stated(
                "secret_exposed", kind=credential.kind, where=where, quote=quote, number=len(holding)
            )
            severity: Severity = "high" if credential.is_known_kind else "medium"
            yield finding_at(graph, step, "secret_exposed", message, severity, quote)


def _passages(graph: TraceGraph) -> Iterator[tuple[Step, str, str]]:
    """In the order of the run, each with the code of its place."""
    said: dict[str, list[tuple[str, str]]] = {}
    reached: dict[object, int] = {}
    for call in graph.flow.calls.calls.values():
        messages = call.conversation.messages
        end = max([call.shown, *(place + 1 for place in call.reply)])
        for message in messages[reached.get(call.conversation, 0) : end]:
            if message.kind not in ("call", "result") or message.step is None:
                place = _PLACES.get(message.kind, "in_context")
                said.setdefault(message.step or call.step, []).append((place, message.text))
        reached[call.conversation] = max(end, reached.get(call.conversation, 0))
    for step in graph.trace.steps.values():
        if step.kind == "tool":
            yield step, "in_arguments", step.arguments or ""
            yield step, "in_result", step.output or step.error or ""
        elif step.id in said:
            yield from ((step, place, text) for place, text in said[step.id])
        elif step.kind != "model" or not graph.flow.calls.calls:
            yield step, "in_context", "\n".join(filter(None, (step.input, step.output, step.error)))


def _around(credential: Credential, text: str, everyone: list[Credential]) -> str:
    """The words beside it on its line."""
    mask = mask_for(credential)
    text = text.replace(credential.value, _HERE, 1)
    for other in sorted(everyone, key=lambda other: -len(other.value)):
        text = text.replace(other.value, mask_for(other))
    before, _, after = readable(text).partition(_HERE)
    before, after = hidden(before.rpartition("\n")[2]), hidden(after.partition("\n")[0])
    return (before[-_AROUND:] + mask + after[:_AROUND]).strip()
